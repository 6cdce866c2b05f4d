"""`journal`: the commands that read it."""

from typing import Annotated, Any, Literal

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
    hint = "Nothing found. `kemory journal --help` lists what you can record."
    _show(hint, view=kind, query=search, files=files, limit=limit)


@app.command()
def show(
    entry_id: Annotated[str, typer.Argument(metavar="ID", help="The id, or a unique prefix.")],
    limit: Limit = 50,
    json: JsonFlag = False,
) -> None:
    """Show an entry, and all that is linked to it."""
    _show("", id=entry_id, limit=limit)


@app.command()
def at_risk(
    files: Annotated[list[str], typer.Argument(help="The files that change.")],
    limit: Limit = 50,
    json: JsonFlag = False,
) -> None:
    """Show the components and invariants that a change may break."""
    _show("The journal has nothing on these files.", view="at_risk", files=files, limit=limit)


@app.command()
def review(limit: Limit = 50, json: JsonFlag = False) -> None:
    """List the decisions that have low confidence, or serve no open goal."""
    found = _show("No decision needs a review.", view="review", limit=limit)
    if found["items"] and not output.options.json:
        output.note("Settle one with `kemory journal confirm ID` or `kemory journal outcome`.")


def _show(when_empty: str, **asked: Any) -> Json:
    from kemory.toolsets.journal import book, reading
    from kemory.toolsets.journal.tools import say_calibration

    found = reading.read(output.vault(), **asked)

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
    return found
