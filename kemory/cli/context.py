"""`kemory context`: the brief, as an agent would get it."""

import sys
from functools import partial

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.text import count
from kemory.toolsets import brief
from kemory.vault import usage

app = typer.Typer()


@app.command()
def context(json: JsonFlag = False) -> None:
    """Print the brief that a session in this folder would start with, and its size."""
    given, ids = "", []
    if brief.is_on():
        given, memories = brief.of_vault(output.vault())
        ids = list(dict.fromkeys(memory.get("memory_id") for memory in memories))
    else:
        output.note("KEMORY_CONTEXT turns the brief off.")
    tokens = usage.tokens_in(given)
    data = {"context": given, "characters": len(given), "tokens": tokens, "memory_ids": ids}
    show = output.passage if sys.stdout.isatty() else partial(print, flush=True)
    output.result(data, lambda: show(given) if given else None)
    output.note(f"{count(len(given), 'character')}, about {count(tokens, 'token')}.")
    if brief.MORE_PINNED in given.splitlines():
        output.warn("Not every pinned memory fits. Unpin some with `kemory edit ID --unpin`.")
