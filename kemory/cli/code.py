"""`kemory code`: searching the repository."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from kemory import extras, project, text
from kemory.cli import output, patching
from kemory.cli.output import JsonFlag
from kemory.cli.progress import progress_bar
from kemory.errors import Unavailable, Unreachable, UsageError
from kemory.vault import is_own_server
from kemory.vault.interface import Json, Vault

app = typer.Typer(help="Search this repository's code.")

_ASKING_SECONDS = 1  # For a server that this machine has never heard from.
_PREVIEW_TOKENS = 200  # For each result, on a terminal.

Budget = Annotated[int | None, typer.Option(metavar="N", help="Cut the answer to about N tokens.")]


@app.command()
def index(
    full: Annotated[bool, typer.Option("--full", help="Start from nothing.")] = False,
    embed: Annotated[bool, typer.Option("--embed", help="Wait for the embeddings too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Bring the index up to date. Every search does this too."""
    extras.require("code")
    from kemory.toolsets.code import upkeep
    from kemory.vault.search import model

    if embed and not model.installed():
        raise UsageError("No embedding model is installed. See `kemory embeddings --help`.")
    with progress_bar() as progress:
        done = upkeep.index(project.find(), progress, full=full, embed=embed)
    output.note(f"Indexed {text.count(done['indexed'], 'file')}, removed {done['removed']:,}.")
    output.result(done, lambda: _show_status(done))


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help="What the code does, or an exact name.")],
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most results.")] = 10,
    max_tokens: Budget = None,
    json: JsonFlag = False,
) -> None:
    """Find code by name or by what it does."""
    from kemory.toolsets.code import questions

    if max_tokens is None and sys.stdout.isatty() and not output.options.json:
        max_tokens = _PREVIEW_TOKENS * (limit + 1)
    _announce_first_index()
    found = questions.search(
        _vault(), " ".join(query), limit=limit, max_tokens=max_tokens, patience=None
    )
    output.result(found, lambda: _show_found(found))


@app.command()
def symbol(
    name: Annotated[str, typer.Argument(help="Such as total or Cart.total.")],
    max_tokens: Budget = None,
    json: JsonFlag = False,
) -> None:
    """Show where a name is defined and used."""
    from kemory.toolsets.code import questions

    _list(lambda: questions.symbol(_vault(), name, max_tokens=max_tokens, patience=None))


@app.command()
def outline(
    path: Annotated[str, typer.Argument(help="A file or folder. Default: all.")] = "",
    max_tokens: Budget = None,
    json: JsonFlag = False,
) -> None:
    """List the definitions in a file or folder."""
    from kemory.toolsets.code import questions

    _list(lambda: questions.outline(_vault(), path=path, max_tokens=max_tokens, patience=None))


@app.command()
def status(json: JsonFlag = False) -> None:
    """Show what the index holds."""
    extras.require("code")
    from kemory.toolsets.code import upkeep

    held = upkeep.status(project.find())
    output.result(held, lambda: _show_status(held))


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8432,
    json: JsonFlag = False,
) -> None:
    """Answer searches over HTTP, on this machine only."""
    extras.require("code", "starlette", "uvicorn")
    from kemory.toolsets.code import files, http

    vault = _vault()
    root = files.root_of(vault.project)
    with http.listen(port) as listener:
        port = listener.getsockname()[1]
        token, token_file = http.new_token(port)
        url = f"http://{http.HOST}:{port}"
        output.result(
            {"url": url, "token_file": token_file, "root": root},
            lambda: output.facts({"Code": root, "Search": f"{url}/search", "Token in": token_file}),
        )
        sys.stdout.flush()
        output.note("Press Ctrl-C to stop.")
        http.serve(vault, listener, token)


def _vault() -> Vault:
    """It only adds the journal, so a server that is away does not stop a search."""
    try:
        is_own_server(output.environment(), output.options.command, _ASKING_SECONDS)
        return output.vault()
    except Unreachable as error:
        output.warn(f"The server's journal is left out. {error}")
        output.options.env = "embedded"
        return output.vault()


def _announce_first_index() -> None:
    """The search would build it anyway, but with no sign of life."""
    extras.require("code")
    if output.is_interactive():
        from kemory.toolsets.code import upkeep

        try:
            if not upkeep.status(here := project.find())["files"]:
                with progress_bar() as progress:
                    upkeep.index(here, progress)
        except Unavailable:
            output.note("Waiting for another process that is indexing this code.")


def _list(ask: Callable[[], Json]) -> None:
    from kemory.toolsets.code.tools import say_row

    _announce_first_index()
    found = ask()
    output.result(found, lambda: sys.stdout.writelines(f"{say_row(i)}\n" for i in found["items"]))
    if not found["total"]:
        output.note("Nothing was found.")
    elif more := found["total"] - len(found["items"]):
        output.note(f"{more:,} more: raise --max-tokens.")


def _show_found(found: Json) -> None:
    from kemory.toolsets.code.tools import place, say_entry

    for item in found["items"]:
        output.show(output.styled(place(item), "bold cyan"))
        output.show(item["text"] + "\n")
    if found["journal"]:
        output.show(output.styled("Recorded about these files:", "bold"))
        output.show("\n".join(map(say_entry, found["journal"])))
    if not found["items"]:
        output.note("No code matches.")


def _show_status(held: Json) -> None:
    if not held["bytes"]:
        output.show(f"{held['root']} has no index yet. The first search builds it.")
        return
    counts = [text.count(held[f"{noun}s"], noun) for noun in ("file", "chunk", "definition")]
    embedded = f"{held['embedded']:,} of the chunks, by {held['model']}"
    output.facts(
        {
            "Code": held["root"],
            "Holds": ", ".join(counts),
            "Embedded": embedded if held["model"] else "none: there is no model",
            "Index": f"{held['index']} ({held['bytes'] / 1e6:.1f} MB)",
        }
    )


app.add_typer(patching.app)
