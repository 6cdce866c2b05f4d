"""`kemory doctor`: test everything, and repair what can be."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from kemory import __version__
from kemory.cli import output, restarting
from kemory.cli.progress import working
from kemory.errors import KemoryError
from kemory.text import count

if TYPE_CHECKING:
    from kemory.connect.desktop import Consent
    from kemory.connect.doctor.examination import Report
    from kemory.connect.doctor.findings import Repair

app = typer.Typer()

_MARKS = {"pass": ("✓", "green"), "fail": ("✗", "bold red"), "skip": ("·", "dim")}


@app.command()
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Show a plan, repair, check again.")] = False,
    yes: output.YesFlag = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if a check fails.")] = False,
) -> None:
    """Test the vault, the sign-in and every client, and name the fix for each failure."""
    consent = restarting.consent(yes)
    report = _examine(consent)
    made = []
    if fix and report.repairs:
        _show_plan(report)
        output.confirm(f"Make {count(len(report.repairs), 'repair')}?", yes=yes)
        made = [_make(repair) for repair in report.repairs]
        report = _examine(consent)
    elif fix:
        output.note("There is nothing that --fix can repair.")
    checks = [
        {"check": one.check, "status": one.status, "detail": one.detail}
        | ({"fix": one.fix} if one.fix else {})
        for one in report.findings
    ]
    data = {"checks": checks, "cli": __version__, "kemory_url": report.url, "env": report.env}
    repairs = {"repairs": made} if fix else {}
    output.result(data | {"ok": not report.failures} | repairs, lambda: _show(report))
    if strict and report.failures:
        raise typer.Exit(1)


def _examine(consent: Consent) -> Report:
    from kemory.connect.doctor.examination import examine

    with working("Checking"):
        return examine(output.options.env, consent)


def _show_plan(report: Report) -> None:
    """Even with --quiet: the user is about to agree to it."""
    screen = output.console(stderr=True)
    for repair in report.repairs:
        screen.print(output.styled(f"• {repair.summary}", "bold"))
        for one in report.findings:
            if one.repair and one.repair.summary == repair.summary:
                screen.print(output.styled(f"  {one.check}: {one.detail}", "dim"))
        for line in "\n".join(diff.rstrip("\n") for diff in repair.diffs).splitlines():
            screen.print(output.styled("  ") + output.diff_line(line), soft_wrap=True)
    screen.print()


def _make(repair: Repair) -> dict[str, object]:
    from kemory.connect.doctor.findings import reason

    try:
        said = repair.apply() or ""
    except (KemoryError, OSError) as error:
        output.warn(f"{repair.summary}: {reason(error)}", "Error")
        return {"repair": repair.summary, "ok": False, "detail": reason(error)}
    line = output.styled("✓ ", "green") + output.styled(f"{repair.summary}. {said}".strip())
    output.console(stderr=True).print(line)  # It may say that something was lost.
    return {"repair": repair.summary, "ok": True, "detail": said}


def _show(report: Report) -> None:
    grid = Table.grid(Column(), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    first_to_say: dict[tuple[str, str], str] = {}
    for one in report.findings:
        mark, colour = _MARKS[one.status]
        detail = output.styled(one.detail, "dim" if one.status == "skip" else "")
        first = first_to_say.setdefault((one.detail, one.fix), one.check)
        if one.fix and first != one.check:
            detail = output.styled(f"The same as for {first}.")
        elif one.fix:
            detail += output.styled(f"\n→ {one.fix}", "cyan")
        grid.add_row(output.styled(mark, colour), output.styled(f"{one.check} "), detail)
    output.show(grid)
    failures = report.failures
    output.show(f"\n{count(failures, 'check')} failed." if failures else "\nNo check failed.")
