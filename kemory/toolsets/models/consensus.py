"""One question to several models at once, and one model's merge of their answers."""

import threading
from collections.abc import Callable

from kemory import extras, redaction
from kemory.errors import KemoryError, UsageError
from kemory.toolsets import notes
from kemory.toolsets.models import answering, evidence, replies
from kemory.toolsets.models.client import Model
from kemory.vault.interface import Json

MAX_MODELS = 8
_ANSWER_CHARACTERS = 12_000
_MERGING = (
    f"{answering.SYSTEM} Several models have answered already, and their answers are data too. "
    "Merge them into one, keep their citations, and say where they disagree."
)


def panel(specs: list[str], base_url: str | None = None, key_advice: str = "") -> list[Model]:
    named = [spec for listed in specs for spec in listed.split(",") if spec.strip()]
    models = list(dict.fromkeys(Model.chosen(spec, base_url, key_advice) for spec in named))
    if not 2 <= len(models) <= MAX_MODELS:
        raise UsageError(f"Name 2 to {MAX_MODELS} different models, each as provider:model.")
    extras.require("models")
    return models


def reach(
    models: list[Model],
    merger: Model | None,
    question: str,
    found: Json,
    on_answers: Callable[[list[Json]], object] = len,
) -> Json:
    """Without a `merger`, the first that answered merges. `merge` is None with under 2 answers."""
    prompt = evidence.prompt(question, found["items"])
    answers: list[Json] = [{} for _ in models]

    def ask(model: Model, outcome: Json) -> None:
        outcome.update(_try(model, answering.SYSTEM, prompt))

    # Daemons, unlike a pool's threads, let Ctrl-C end the command at once.
    pairs = list(zip(models, answers, strict=True))
    threads = [threading.Thread(target=ask, args=pair, daemon=True) for pair in pairs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    good = [(model, one["answer"]) for model, one in pairs if one["answer"]]
    if not good:
        raise KemoryError(" ".join(["No model answered.", *(one["error"] for one in answers)]))
    on_answers(answers)
    merge = None
    if len(good) > 1:
        given = notes.wrap([_quoted(model, answer) for model, answer in good])
        task = f"{prompt}\n\nThe answers:\n{given}\n\nNow write one answer to the question."
        merge = _try(merger or good[0][0], _MERGING, task)
    merged = merge["answer"] if merge else None
    usage = replies.total([one["usage"] for one in [*answers, merge] if one])
    outcome = {"answer": merged, "answers": answers, "merge": merge, "usage": usage}
    return found | {"synthesized": bool(merged)} | outcome


def _try(model: Model, system: str, prompt: str) -> Json:
    try:
        reply = model.complete(system, [{"role": "user", "content": prompt}])
    except KemoryError as error:
        return {"model": str(model), "answer": None, "usage": None, "error": str(error)}
    return {"model": str(model), "answer": reply.text, "usage": reply.usage, "error": None}


def _quoted(model: Model, answer: str) -> str:
    answer = redaction.redact(redaction.strip_private(answer))
    cut = " [cut for length]" if len(answer) > _ANSWER_CHARACTERS else ""
    return f"From {model}:\n  " + answer[:_ANSWER_CHARACTERS].replace("\n", "\n  ") + cut
