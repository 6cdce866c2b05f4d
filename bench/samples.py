"""Made-up memories and transcripts."""

import json
import random
import uuid

WORDS = (  # noqa: SIM905
    "api backup billing build cache client config deploy gateway index invoice lint log migration "
    "parser queue release retry review schema search server staging timeout upload worker"
).split()


def sentence(number):
    return f"Note {number}: the {' '.join(random.Random(number).sample(WORDS, 12))}."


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
