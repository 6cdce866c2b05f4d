"""`chat` and `consensus`: more than one answer."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.table import Column, Table

from kemory.cli import answers, output
from kemory.cli.output import JsonFlag, styled
from kemory.cli.progress import working
from kemory.errors import KemoryError, UsageError
from kemory.vault.interface import Json

_MAX_LINE_BYTES = 64_000
_NARROWEST_COLUMN = 30

app = typer.Typer()


@app.command()
def chat(
    model: answers.Spec = None,
    base_url: answers.BaseUrl = None,
    limit: answers.Limit = None,
    no_code: answers.NoCode = False,
    json: JsonFlag = False,
) -> None:
    """Talk with your model about your memories and code. Piped, each line is a turn."""
    from kemory.toolsets.models import answering, client, replies

    chosen = client.Model.chosen(model, base_url)
    chosen.ready()
    conversation = answering.Conversation(output.vault(), chosen, limit=limit, code=not no_code)
    if interactive := output.is_interactive():
        output.note(f"Chatting with {chosen}. /clear starts afresh, and /exit or Ctrl-D ends.")
    turns: list[Json] = []
    for line in _typed() if interactive else _piped():
        if line in ("/exit", "/quit"):
            break
        if line == "/clear":
            conversation.clear()
            output.note("The conversation is forgotten.")
        elif line:
            try:
                with working("Finding evidence"):
                    found = conversation.gather(line)
                with answers.streaming() as write:
                    turns.append(conversation.ask(line, found, write))
            except (KemoryError, KeyboardInterrupt) as error:
                if not interactive:
                    raise
                output.warn(str(error) or "Stopped, so that answer is incomplete.", "Error")
            else:
                if not output.options.json:
                    answers.show_grounds(turns[-1])
    result = {"turns": turns, "usage": replies.total([turn["usage"] for turn in turns])}
    output.result(result, lambda: answers.note_usage("In all", result) if turns else None)


def _typed() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession("> ", output=create_output(sys.stderr))
    while True:
        try:
            yield session.prompt().strip()
        except EOFError:
            return
        except KeyboardInterrupt:
            if not session.default_buffer.text:  # Otherwise it only drops what was typed.
                return


def _piped() -> Iterator[str]:
    while line := sys.stdin.buffer.readline(_MAX_LINE_BYTES + 1):
        if len(line) > _MAX_LINE_BYTES:
            raise UsageError(f"A line has more than {_MAX_LINE_BYTES:,} bytes.")
        yield line.decode("utf-8-sig", "replace").strip()


@app.command()
def consensus(
    question: answers.Question,
    models: Annotated[
        list[str],
        typer.Option("--model", "-m", metavar="MODEL", help="As provider:model (repeat)."),
    ],
    merge_with: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Default: the first that answered.")
    ] = None,
    base_url: answers.BaseUrl = None,
    limit: answers.Limit = None,
    no_code: answers.NoCode = False,
    json: JsonFlag = False,
) -> None:
    """Ask several models at once, and have one merge their answers."""
    from kemory.toolsets.models import client, consensus, evidence

    asked, panel = " ".join(question), consensus.panel(models, base_url)
    merger = client.Model.chosen(merge_with, base_url) if merge_with else None
    if merger:
        merger.ready()
    vault = output.vault()
    with working("Finding evidence"):
        found = evidence.gather(vault, asked, limit=limit, code=not no_code)
    output.note(f"Asking {len(panel)} models…")
    found = consensus.reach(panel, merger, asked, found, _show_answers)
    output.result(found, lambda: _show_merge(found))
    if not found["answer"]:
        why = found["merge"]["error"] if found["merge"] else "Only one model answered."
        output.warn(f"Nothing was merged. {why}")


def _show_answers(given: list[Json]) -> None:
    from kemory.toolsets.models.replies import say_usage

    for one in given:
        if one["error"]:
            output.warn(one["error"])
    if output.options.json:
        return
    good = [one for one in given if one["answer"]]
    is_wide = sys.stdout.isatty() and output.console().width >= _NARROWEST_COLUMN * len(good)
    if not is_wide:
        for one in good:
            output.show(styled(f"{one['model']} ({say_usage(one['usage'])})", "bold"))
            output.show(f"{one['answer'].strip()}\n")
        return
    columns = (
        Column(styled(one["model"]), styled(say_usage(one["usage"])), ratio=1, overflow="fold")
        for one in good
    )
    grid = Table(*columns, expand=True, show_footer=True, footer_style="dim")
    grid.add_row(*(styled(one["answer"].strip()) for one in good))
    output.show(grid)


def _show_merge(found: Json) -> None:
    if found["answer"]:
        output.show(styled(f"Merged by {found['merge']['model']}", "bold"))
        output.show(found["answer"].strip())
    answers.show_grounds(found)
