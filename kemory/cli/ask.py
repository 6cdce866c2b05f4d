"""`ask`: an answer with its evidence."""

from enum import StrEnum
from typing import Annotated

import typer

from kemory import text
from kemory.cli import output, views
from kemory.cli.memories import EVERYDAY
from kemory.cli.output import JsonFlag, styled
from kemory.toolsets import memory
from kemory.vault.interface import Json

app = typer.Typer()
SNIPPET = 400


class Source(StrEnum):
    memory = "memory"
    chat = "chat"
    file = "file"


@app.command(rich_help_panel=EVERYDAY)
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION...", help="In your words.")],
    limit: Annotated[int | None, typer.Option(help="The most items to draw on.")] = None,
    no_synth: Annotated[bool, typer.Option("--no-synth", help="Only the evidence.")] = False,
    sources: Annotated[
        list[Source] | None, typer.Option("--type", help="Only this kind of item (repeat).")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Ask a question. Hosted Kemory writes an answer; other vaults show the evidence."""
    found = memory.ask(
        output.vault(),
        " ".join(question),
        limit=limit,
        types=[source.value for source in sources or []],
        synthesize=not no_synth,
    )
    output.result(found, lambda: _show(found, no_synth))


def _show(found: Json, evidence_only: bool) -> None:
    items = found.get("items") or []
    if found.get("answer"):
        output.show(f"{found['answer']}\n")
    elif not items:
        output.note("Nothing in the vault bears on that.")
    elif not evidence_only:
        output.note("This vault wrote no answer. What bears on the question:")
    for number, item in enumerate(items, 1):
        about = [item.get(name) for name in ("type", "title", "namespace")]
        line = "  ".join(map(str, filter(None, [views.day(item.get("captured_at")), *about])))
        output.show(styled(f"[{number}]", "cyan") + styled(f"  {line}", "dim"))
        output.indented(text.one_line(item.get("snippet") or "", SNIPPET))
        views.warn_if_stale(item)
