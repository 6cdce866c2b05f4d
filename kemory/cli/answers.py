"""What `ask`, `chat` and `consensus` share: their options, and showing an answer."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from kemory import text
from kemory.cli import output, views
from kemory.cli.output import styled
from kemory.vault.interface import Json

SNIPPET = 400
CODE_SNIPPET = 150

Question = Annotated[list[str], typer.Argument(metavar="QUESTION...", help="In your words.")]
Limit = Annotated[int | None, typer.Option(help="The most items to draw on.")]
Spec = Annotated[
    str | None,
    typer.Option("--model", "-m", metavar="MODEL", help="As provider:model[:thinking]."),
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="A compatible server, in the provider's place.")
]
NoCode = Annotated[bool, typer.Option("--no-code", help="Draw on no code.")]


@contextmanager
def streaming() -> Iterator[Callable[[str], None]]:
    """Yields what prints each piece of an answer. However it ends, so does the line."""
    last = "\n"

    def write(piece: str) -> None:
        nonlocal last
        if not output.options.json and (shown := text.printable(piece)):
            sys.stdout.write(last := shown)
            sys.stdout.flush()

    try:
        yield write
    finally:
        if not last.endswith("\n"):
            print(flush=True)


def show_evidence(items: list[Json]) -> None:
    for position, item in enumerate(items, 1):
        about = [item.get(name) for name in ("type", "title", "symbol", "namespace")]
        line = "  ".join(map(str, filter(None, [views.day(item.get("captured_at")), *about])))
        number = item.get("number", position)
        output.show(styled(f"[{number}]", "cyan") + styled(f"  {line}", "dim"))
        width = CODE_SNIPPET if item.get("type") == "code" else SNIPPET
        output.indented(text.one_line(item.get("snippet") or "", width))
        views.warn_if_stale(item)


def show_grounds(found: Json) -> None:
    """What follows an answer."""
    for warning in found["warnings"]:
        output.warn(warning)
    if found["items"]:
        output.show()
        show_evidence(found["items"])
    else:
        output.note("Nothing in the vault bears on that, so the answer rests on no evidence.")
    note_usage(found.get("model", "In all"), found)


def note_usage(who: str, found: Json) -> None:
    from kemory.toolsets.models.replies import say_usage

    output.note(styled(f"{who}: {say_usage(found['usage'])}", "dim"))
