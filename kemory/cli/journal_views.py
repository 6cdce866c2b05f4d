"""`journal`: the commands that read it."""

from typing import Annotated, Literal

import typer

from kemory import text
from kemory.cli import output
from kemory.cli.output import JsonFlag, styled
from kemory.toolsets import notes
from kemory.vault.interface import Json

app = typer.Typer()

Kind = Literal["failures", "decisions", "goals", "lessons", "components", "handoffs"]
Limit = Annotated[int, typer.Option(help="At most so many entries.")]


@app.command("list")
def list_entries(
    kind: Annotated[
        Kind | None,
        typer.Argument(
            metavar="[KIND]",
            help="Such as failures, decisions, goals, lessons, components or handoffs.",
        ),
    ] = None,
    search: Annotated[str, typer.Option(help="Words, or an error's text.")] = "",
    files: Annotated[list[str] | None, typer.Option("--file", help="Only about this path.")] = None,
    limit: Limit = 50,
    json: JsonFlag = False,
) -> None:
    """List or search entries. Goals come as a tree, and decisions with their calibration."""
    from kemory.toolsets.journal.reading import read

    found = read(output.vault(), view=kind, query=search, files=files, limit=limit)
    _show(found, "Nothing found. `kemory journal --help` lists what you can record.")


@app.command()
def show(
    entry_id: Annotated[str, typer.Argument(metavar="ID", help="The id, or a unique prefix.")],
    limit: Limit = 50,
    json: JsonFlag = False,
) -> None:
    """Show an entry, and all that is linked to it."""
    from kemory.toolsets.journal.reading import read

    _show(read(output.vault(), id=entry_id, limit=limit), "")


@app.command()
def at_risk(
    files: Annotated[list[str], typer.Argument(help="The files that change.")],
    limit: Limit = 50,
    json: JsonFlag = False,
) -> None:
    """Show the components and invariants that a change may break."""
    from kemory.toolsets.journal.reading import read

    found = read(output.vault(), view="at_risk", files=files, limit=limit)
    _show(found, "The journal has nothing on these files.")


@app.command()
def review(limit: Limit = 50, json: JsonFlag = False) -> None:
    """List the decisions that have low confidence, or serve no open goal."""
    from kemory.toolsets.journal.reading import read

    found = read(output.vault(), view="review", limit=limit)
    _show(found, "No decision needs a review.")
    if found["items"] and not output.options.json:
        output.note("Settle one with `kemory journal confirm ID` or `kemory journal outcome`.")


def _show(found: Json, when_empty: str) -> None:
    from kemory.toolsets.journal import book
    from kemory.toolsets.journal.tools import say_calibration

    def render() -> None:
        for entry in found["items"]:
            indent = "  " * entry.get("depth", 0)
            first, *rest = entry["content"].split("\n")
            facts = [entry["state"], notes.day(entry), entry.get("why")]
            line = styled(f"{indent}{book.short_id(entry)}  ", "cyan") + styled(first, "bold")
            output.show(line + styled(f"  ({', '.join(filter(None, facts))})", "dim"))
            for more in rest:
                output.show(f"{indent}          {more}")
            if stale := notes.staleness(entry):
                output.show(styled(f"{indent}          {stale}", "yellow"))
        if not found["items"]:
            output.note(when_empty)
        elif "calibration" in found:
            output.show(say_calibration(found["calibration"]))
        if (left := found["total"] - len(found["items"])) > 0:
            output.note(f"{text.count(left, 'more entry', 'more entries')}: raise --limit.")

    output.result(found, render)
