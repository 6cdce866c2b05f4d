"""`ask`: an answer with its evidence."""

from enum import StrEnum
from typing import Annotated

import typer

from kemory.auth import own_servers
from kemory.cli import answers, output
from kemory.cli.output import JsonFlag
from kemory.cli.progress import working
from kemory.toolsets import memory
from kemory.vault.interface import Json

app = typer.Typer()


class Source(StrEnum):
    memory = "memory"
    chat = "chat"
    file = "file"


@app.command()
def ask(
    question: answers.Question,
    limit: answers.Limit = None,
    no_synth: Annotated[bool, typer.Option("--no-synth", help="Only the evidence.")] = False,
    sources: Annotated[
        list[Source] | None, typer.Option("--type", help="Only this kind of item (repeat).")
    ] = None,
    model: answers.Spec = None,
    base_url: answers.BaseUrl = None,
    no_code: answers.NoCode = False,
    json: JsonFlag = False,
) -> None:
    """Ask a question. Your model, or hosted Kemory, answers; with neither, see the evidence."""
    asked, types = " ".join(question), [source.value for source in sources or []]
    vault, environment = output.vault(), output.environment()
    is_named = bool(model or base_url)
    if not (is_named or environment.is_embedded or own_servers.serves(environment)):
        found = memory.ask(vault, asked, limit=limit, types=types, synthesize=not no_synth)
        output.result(found, lambda: _show(found, "" if no_synth else "This vault wrote no answer"))
        return
    from kemory.toolsets.models import answering, client, evidence

    chosen = None
    if not no_synth and (is_named or client.configured()):
        chosen = client.Model.chosen(model, base_url)
        chosen.ready()
    with working("Finding evidence"):
        found = evidence.gather(vault, asked, limit=limit, types=types, code=not no_code)
    if not chosen:
        why = "" if no_synth else "No model is set to write an answer (see `kemory config`)"
        output.result(found, lambda: _show(found, why))
        return
    with answers.streaming() as write:
        found = answering.answer(chosen, asked, found, write)
    output.result(found, lambda: answers.show_grounds(found))


def _show(found: Json, why_no_answer: str) -> None:
    items = found.get("items") or []
    for warning in found.get("warnings") or []:
        output.warn(str(warning))
    if found.get("answer"):
        output.show(f"{found['answer']}\n")
    elif not items:
        output.note("Nothing in the vault bears on that.")
    elif why_no_answer:
        output.note(f"{why_no_answer}. What bears on the question:")
    answers.show_evidence(items)
