"""Made-up memories and transcripts."""

import functools
import itertools
import json
import random
import uuid

WORDS = (  # noqa: SIM905
    "api backup billing build cache client config deploy gateway index invoice lint log migration "
    "parser queue release retry review schema search server staging timeout upload worker"
).split()


def sentence(number):
    return f"Note {number}: the {' '.join(random.Random(number).sample(WORDS, 12))}."


@functools.cache
def vocabulary():
    """Made-up words with the weights of Zipf's law, so that some are in most notes."""
    syllables = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
    words = ["".join(parts) for parts in itertools.product(syllables, repeat=3)]
    words = [*WORDS, *random.Random(0).sample(words, 50_000)]
    return words, list(itertools.accumulate(1 / rank for rank in range(3, len(words) + 3)))


def note(number):
    chance, (words, weights) = random.Random(number), vocabulary()
    return " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(12, 40))) + "."


def question(number):
    """Six of a note's words, and two that are another's."""
    own, other = note(number)[:-1].split(), note(number + 1).split()
    return f"What about the {' '.join([*random.Random(number).sample(own, 6), *other[:2]])}?"


def turn(prompt, output_size=2000):
    """One exchange as Claude Code's transcript has it: a prompt, a tool's output and a reply."""
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "x" * output_size}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
    rows = [
        {"type": "user", "promptSource": "typed", "message": {"role": "user", "content": prompt}},
        {"type": "user", "message": {"role": "user", "content": [result]}},
        {"type": "assistant", "message": reply},
    ]
    return "".join(json.dumps({**row, "uuid": str(uuid.uuid4())}) + "\n" for row in rows)
