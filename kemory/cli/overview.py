"""Commands about the vault as a whole."""

import json as jsonlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column

from kemory import files, paths, text
from kemory.cli import output, views
from kemory.cli.memories import AllProjects
from kemory.cli.output import JsonFlag
from kemory.cli.progress import working
from kemory.errors import KemoryError, UsageError
from kemory.vault.interface import Json, UsageOrder

app = typer.Typer()
namespaces_app = typer.Typer()
stats_app = typer.Typer()
app.add_typer(namespaces_app, name="namespaces")
app.add_typer(stats_app, name="stats")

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
    context.obj = days  # For `stats --days 7 memories`.
    if not context.invoked_subcommand:
        usage = output.vault().stats(days)
        output.result(usage, lambda: _show_stats(usage))


@stats_app.command("memories")
def memory_stats(
    context: typer.Context,
    days: Annotated[
        int | None, typer.Option(min=1, max=365, help="How far to look back. Default: 30.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many to list.")] = 20,
    never_recalled: Annotated[
        bool, typer.Option("--never-recalled", help="Only those not used in that time.")
    ] = False,
    rated_down: Annotated[
        bool, typer.Option("--rated-down", help="Only those rated down, worst first.")
    ] = False,
    sort: Annotated[UsageOrder | None, typer.Option(help="What comes first.")] = None,
    json: JsonFlag = False,
) -> None:
    """Show which memories are used, which never are, and which agents rated down."""
    if rated_down and (never_recalled or sort):
        raise UsageError("--rated-down goes with neither --never-recalled nor --sort.")
    if never_recalled and sort == "recalls":
        raise UsageError("Memories never recalled cannot be sorted by recalls. Use age or rating.")
    usage = output.vault().memory_stats(
        {
            "days": days or context.obj,
            "limit": limit,
            "never_recalled": never_recalled,
            "rated_down": rated_down,
            "sort": sort or ("age" if never_recalled else "recalls"),
        }
    )
    output.result(usage, lambda: _show_memory_stats(usage))


@app.command()
def export(
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A file that only you can read.")
    ] = None,
) -> None:
    """Write all memories but the forgotten, with their history, as a JSON array."""
    memories = output.vault().export()
    count = 0

    def chunks() -> Iterator[bytes]:
        nonlocal count
        with working("Exporting"):
            for count, memory in enumerate(memories, 1):
                yield b"[\n" if count == 1 else b",\n"
                yield jsonlib.dumps(memory).encode()
        yield b"\n]\n" if count else b"[]\n"

    if out and out.resolve().is_relative_to(Path(paths.state()).resolve()):
        raise UsageError(f"{out} is in kemory's own folder. Export to somewhere else.")
    device = out if out and out.exists() and not (out.is_file() or out.is_dir()) else None
    if out is None or str(out) == "-" or device:
        # Gathered first, so that a failure halfway prints no half of an export.
        with tempfile.TemporaryFile() as whole:
            whole.writelines(chunks())
            whole.seek(0)
            with open(device or sys.stdout.fileno(), "wb", closefd=bool(device)) as stream:
                shutil.copyfileobj(whole, stream)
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
    counts = ([*views.cells(row, "namespace"), views.figure(row, "count")] for row in rows)
    output.table(["Namespace", Column("Memories", justify="right")], counts)


def _show_stats(usage: Json) -> None:
    figures = {
        "Recalls": "recalls",
        "Found nothing": "empty_recalls",
        "Memories used": "distinct_memories_recalled",
        "Tokens given": "tokens_injected",
    }
    _show_figures(usage, figures)
    for heading, key in (("Namespace", "namespace"), ("Through", "entry_point")):
        if rows := usage.get(f"by_{key}"):
            output.show()
            counts = ([*views.cells(row, key), views.figure(row, "recalls")] for row in rows)
            output.table([heading, Column("Recalls", justify="right")], counts)


def _show_memory_stats(usage: Json) -> None:
    figures = {
        "Memories": "total_memories",
        "Never recalled": "never_recalled",
        "Rated down": "rated_down_total",
    }
    _show_figures(usage, figures)
    if rows := usage.get("rows"):
        output.show()
        counts = [Column(name, justify="right") for name in ("Recalls", "Up", "Down", "Days old")]
        output.table([Column("Id", no_wrap=True), *counts, "Memory"], map(_usage_row, rows))
    if usage.get("covers_full_window") is False:
        output.note("\nRecalls have not been counted for that long: too soon to call any unused.")


def _usage_row(row: Json) -> list[str]:
    counts = ("recalls", "up_ratings", "down_ratings", "age_days")
    words = text.one_line(row.get("preview") or "", 80)
    if reason := row.get("last_rating_reason"):
        words += f"\nLast rating: {reason}"
    return [views.short_id(row), *(views.figure(row, name) for name in counts), words]


def _show_figures(usage: Json, figures: dict[str, str]) -> None:
    output.show(output.styled(f"Last {text.count(usage.get('window_days') or 0, 'day')}", "bold"))
    output.facts({label: views.figure(usage, key) for label, key in figures.items()})
