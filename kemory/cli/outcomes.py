"""Reporting what connecting or disconnecting did to each client."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer
from rich.table import Table

from kemory.cli import output
from kemory.text import count

if TYPE_CHECKING:
    from kemory.connect.commands import Invocation
    from kemory.connect.host import Host
    from kemory.connect.operations import Outcome


def disconnected(outcomes: list[Outcome], steps: list[str], data: Mapping[str, object]) -> None:
    if not outcomes:
        output.note("No client is connected.")
    verb = "would be disconnected" if data["dry_run"] else "disconnected"
    _report(outcomes, verb, "was not connected", steps, dict(data))


def summary(invocation: Invocation, dry_run: bool) -> dict[str, object]:
    return {"dry_run": dry_run, "env": invocation.environment.name, "launcher": invocation.launcher}


def connected(
    chosen: list[Host],
    outcomes: list[Outcome],
    invocation: Invocation,
    dry_run: bool,
    more_steps: Sequence[str] = (),
) -> None:
    changed = {outcome.id for outcome in outcomes if outcome.changed and not outcome.error}
    steps = [host.next_step for host in chosen if host.next_step and host.id in changed]
    steps = [] if dry_run else [*restart_step(outcomes), *steps, *more_steps]
    verb = "would be connected" if dry_run else "connected"
    _report(outcomes, verb, "already connected", steps, summary(invocation, dry_run))


def refresh_hooks(*, restart: str = "") -> dict[str, object]:
    """Update the connected clients' hooks and say so. Returns fields for the command's JSON.

    `restart` is the step to give when clients must restart even if their hooks stay the same.
    """
    from kemory.connect import operations, registry

    outcomes, hosts = operations.refresh_hooks(), registry.load()
    for outcome in outcomes:
        if outcome.error:
            output.warn(f"{outcome.name} keeps its old hooks: {outcome.error}")
    changed = [outcome for outcome in outcomes if outcome.changed and not outcome.error]
    steps = [restart] if restart else restart_step(changed)
    steps += [hosts[one.id].next_step for one in changed if hosts[one.id].reviews_hooks]
    if changed:
        output.note(f"Updated the hooks of {', '.join(outcome.name for outcome in changed)}.")
    _show_steps(steps)
    clients = [{"id": one.id, "changed": one.changed, "error": one.error} for one in outcomes]
    return {"clients": clients, "next_steps": steps}


def restart_step(outcomes: list[Outcome]) -> list[str]:
    stale = (one for one in outcomes if one.changed and not (one.error or one.reopened))
    names = ["the client" if one.id == "custom" else one.name for one in stale if one.installed]
    return [f"Restart {', '.join(names)}, if open."] if names else []


def _report(
    outcomes: list[Outcome], changed: str, unchanged: str, steps: list[str], data: dict[str, object]
) -> None:
    for outcome in outcomes:
        if outcome.warning:
            output.warn(outcome.warning)
        if outcome.error:
            output.warn(f"{outcome.name}: {outcome.error}", "Error")
            continue
        checked = f" (its entry lists {count(len(outcome.tools), 'tool')})" if outcome.tools else ""
        line = f"{outcome.name} {changed if outcome.changed else unchanged}{checked}"
        if not outcome.installed:
            written = "would be" if data["dry_run"] and outcome.changed else "is"
            line = f"{outcome.name} was not found, but its config {written} written{checked}"
        if outcome.served_by:
            line += f" through {outcome.served_by}, so it gets no second entry"
        if outcome.reopened:
            line += ", and reopened"
        mark = "✓ " if outcome.changed and outcome.installed else "· "
        output.note(output.styled(mark, "green") + output.styled(line))
    _show_steps(steps)
    ok = not any(outcome.error for outcome in outcomes)
    items = [asdict(outcome) | {"changed": outcome.changed} for outcome in outcomes]
    data = data | {"items": items, "next_steps": steps, "ok": ok}
    output.result(data, lambda: _show_plan(outcomes) if data["dry_run"] else None)
    if not ok:
        raise typer.Exit(1)


def _show_steps(steps: list[str]) -> None:
    if steps:
        output.note(output.styled("\nLeft to do:", "bold"))
        bullets = Table.grid(padding=(0, 1))  # Wraps at words, with a hanging indent.
        for step in steps:
            bullets.add_row(" •", output.styled(step))
        output.note(bullets)


def _show_plan(outcomes: list[Outcome]) -> None:
    # Two clients can share a file.
    for diff in dict.fromkeys(diff for outcome in outcomes for diff in outcome.diffs):
        for line in diff.splitlines():
            output.show(output.diff_line(line))
    for outcome in outcomes:
        for command in outcome.commands:
            output.show(f"Would run: {command}")
