"""Commands about the vault as a whole."""

import json as jsonlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column

from kemory import files, text
from kemory.cli import output
from kemory.cli.memories import CURATE, AllProjects
from kemory.cli.output import JsonFlag
from kemory.errors import KemoryError
from kemory.vault.interface import Json

app = typer.Typer()
namespaces_app = typer.Typer()
stats_app = typer.Typer()
app.add_typer(namespaces_app, name="namespaces", rich_help_panel=CURATE)
app.add_typer(stats_app, name="stats", rich_help_panel=CURATE)

Days = Annotated[int, typer.Option(min=1, max=365, help="How far to look back.")]


@namespaces_app.callback(invoke_without_command=True)
def namespaces(
    context: typer.Context, all_projects: AllProjects = False, json: JsonFlag = False
) -> None:
    """List the namespaces and how much is in each."""
    if context.invoked_subcommand:
        return
    vault = output.vault()
    rows = vault.namespaces(all_projects=all_projects or not vault.project.name)
    output.result(rows, lambda: _show_namespaces(rows))


@namespaces_app.command()
def summary(
    namespace: Annotated[str, typer.Argument(help="Such as user:preferences.")],
    json: JsonFlag = False,
) -> None:
    """Sum up one namespace."""
    found = output.vault().namespace_summary(namespace)
    words = found.get("summary") or found.get("consolidated_summary") or "No summary yet."
    output.result(found, lambda: output.show(words))


@stats_app.callback(invoke_without_command=True)
def stats(context: typer.Context, days: Days = 30, json: JsonFlag = False) -> None:
    """Show how much your memory is used, and what that costs in tokens."""
    if not context.invoked_subcommand:
        usage = output.vault().stats(days)
        output.result(usage, lambda: _show_stats(usage))


@app.command(rich_help_panel=CURATE)
def export(
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A file that only you can read.")
    ] = None,
) -> None:
    """Write every active memory, of all projects, as a JSON array."""
    memories = output.vault().export()
    count = 0

    def chunks() -> Iterator[bytes]:
        nonlocal count
        for count, memory in enumerate(memories, 1):
            yield b"[\n" if count == 1 else b",\n"
            yield jsonlib.dumps(memory).encode()
        yield b"\n]\n" if count else b"[]\n"

    if out is None or str(out) == "-":
        sys.stdout.buffer.writelines(chunks())
        return
    try:
        files.write_atomic(out, chunks())
    except OSError as error:
        raise KemoryError(f"Cannot write {out}: {error.strerror}.") from error
    done = f"Wrote {text.count(count, 'memory', 'memories')} to {out}."
    output.result({"path": str(out), "count": count}, lambda: output.note(done))


def _show_namespaces(rows: list[Json]) -> None:
    if not rows:
        output.note("No memories here.")
        return
    counts = ([row["namespace"], f"{row.get('count') or 0:,}"] for row in rows)
    output.table(["Namespace", Column("Memories", justify="right")], counts)


def _show_stats(usage: Json) -> None:
    output.show(output.styled(f"Last {text.count(usage.get('window_days', 0), 'day')}", "bold"))
    figures = {
        "Recalls": "recalls",
        "Found nothing": "empty_recalls",
        "Memories used": "distinct_memories_recalled",
        "Tokens given": "tokens_injected",
    }
    output.facts({label: f"{usage.get(key) or 0:,}" for label, key in figures.items()})
    for heading, key in (("Namespace", "namespace"), ("Through", "entry_point")):
        if rows := usage.get(f"by_{key}"):
            output.show()
            counts = ([row[key], f"{row['recalls']:,}"] for row in rows)
            output.table([heading, Column("Recalls", justify="right")], counts)
