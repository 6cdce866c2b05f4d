"""`kemory audit`: leaked secrets, and what the installed auditors find."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column

from kemory import project
from kemory.cli import output
from kemory.cli.progress import progress_bar, working
from kemory.errors import Unavailable, UsageError
from kemory.text import count

if TYPE_CHECKING:
    from kemory.audit.summary import Summary

app = typer.Typer()

_COLOURS = {"critical": "bold red", "high": "red", "medium": "yellow"}


class Part(StrEnum):
    vault = "vault"
    clients = "clients"
    repository = "repository"
    auditors = "auditors"


@app.command()
def audit(
    fix: Annotated[bool, typer.Option("--fix", help="Redact the vault, for good.")] = False,
    offline: Annotated[
        bool, typer.Option("--offline", help="Skip the other auditors, which use the network.")
    ] = False,
    only: Annotated[list[Part] | None, typer.Option(help="Check only this. Repeatable.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every row, and unlikely findings too.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Write Markdown.")] = False,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds for the other auditors.")] = 300,
    max_size: Annotated[int, typer.Option(min=1, help="The largest repository file, in MB.")] = 10,
    yes: output.YesFlag = False,
    _json: output.JsonFlag = False,
) -> None:
    """Find leaked secrets, and run the auditors that are installed. Exits 1 on findings."""
    parts = set(only or Part)
    if markdown and output.options.json:
        raise UsageError("Choose either --markdown or JSON.")
    if fix and Part.vault not in parts:
        raise UsageError("--fix redacts only the vault. Add --only vault.")
    summary = _examine(parts, fix, yes, offline, timeout, max_size << 20)
    summary.everything = everything
    output.result(
        summary.as_json(), lambda: print(summary.as_markdown()) if markdown else _show(summary)
    )
    if summary.has_findings or summary.has_failures:
        raise typer.Exit(1 if summary.has_findings else Unavailable.exit_code)


def _examine(
    parts: set[Part], fix: bool, yes: bool, offline: bool, seconds: int, most_bytes: int
) -> Summary:
    from kemory.audit import clients, jobs, repository
    from kemory.audit.report import Scan
    from kemory.audit.summary import Summary

    summary = _examine_vault(fix, yes) if Part.vault in parts else Summary(Scan(), [])
    here, listing = project.find(), None
    if parts & {Part.repository, Part.auditors}:
        if here.name:
            listing = repository.listed(Path(here.root))
        elif parts & {Part.vault, Part.clients}:
            summary.notes.append("This folder is in no repository, so its files were not checked.")
        else:
            raise UsageError("This folder is in no repository. Run this inside one.")
    due = jobs.applying(listing) if listing and Part.auditors in parts else []
    if offline:
        summary.runs, due = list(map(jobs.skipped, due)), []
    if names := ", ".join(dict.fromkeys(job.auditor for job in due if job.is_installed)):
        said = f"Running {names}. Auditors use the network and may send package names"
        output.warn(f"{said}; --offline skips them.")
    with jobs.running(due, seconds) as results, progress_bar() as progress:
        if Part.clients in parts:
            summary.scan += clients.scan(progress)
        if listing and Part.repository in parts:
            summary.scan += repository.scan(listing, most_bytes, progress)
        progress("Waiting for the auditors", 0, None)
        summary.runs += results()
    return summary


def _examine_vault(fix: bool, yes: bool) -> Summary:
    from kemory.audit import vaults
    from kemory.audit.summary import Summary

    environment = output.environment()
    with working("Reading the vault"):
        summary = Summary(vaults.scan(environment), [])
    if not fix:
        return summary
    if ids := {leak.path for leak in summary.leaks}:
        if not yes and output.is_interactive():
            for _, where, kind, part in summary.sections()[0].rows:
                output.note(f"{where}  {kind} ({part})")
        output.confirm(f"Redact {count(len(ids), 'record')}? This cannot be undone.", yes=yes)
    elif summary.has_failures:
        return summary
    # Even with nothing found: an earlier run may have been stopped before it rewrote the file.
    with working("Redacting the vault"):
        redacted, notes = vaults.fix(environment)
        return Summary(vaults.scan(environment), [], redacted=redacted, notes=notes)


def _show(summary: Summary) -> None:
    for title, columns, rows, advice in summary.sections():
        output.show(output.styled(title, "bold underline"))
        used = [at for at in range(len(columns)) if any(row[at] for row in rows)]
        output.table(
            [Column(columns[at], overflow="fold") for at in used],
            ([output.styled(row[at], _COLOURS.get(row[at], "")) for at in used] for row in rows),
        )
        output.show(output.styled(f"→ {advice}\n", "cyan") if advice else "")
    for line in summary.closing():
        output.show(line)
