"""Commands that wire clients to kemory."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from kemory.auth import environments
from kemory.cli import cloud, output, signing_in
from kemory.errors import Cancelled, KemoryError, UsageError
from kemory.text import count

if TYPE_CHECKING:
    from kemory.connect.commands import Invocation
    from kemory.connect.operations import Outcome
    from kemory.connect.registry import Host
    from kemory.connect.status import Status

app = typer.Typer()

HostOption = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="ID", help="A client's id, or all. Repeat it, or use commas."),
]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Show the diff and change nothing.")]

_PANEL = "Setup"
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


connect_app = typer.Typer()
connect_app.command()(cloud.copilot_cloud)
app.add_typer(connect_app, name="connect", rich_help_panel=_PANEL)


@connect_app.callback(invoke_without_command=True)
def connect(
    context: typer.Context,
    host: HostOption = None,
    dry_run: DryRunFlag = False,
    local: signing_in.LocalFlag = False,
    no_browser: signing_in.NoBrowserFlag = False,
) -> None:
    """Find your AI clients and give them one shared memory."""
    if context.invoked_subcommand:
        if any(context.params.values()):
            raise UsageError(f"Put the options after {context.invoked_subcommand}.")
        return
    from kemory.connect import operations, registry, status

    environment = signing_in.environment_to_connect(ask=not (host or dry_run), local=local)
    if host:
        chosen = _to_connect(host)
    else:
        known = registry.load()
        found = [row for row in map(status.of, known.values()) if row.installed or row.connected]
        ids = [row.id for row in found] if dry_run or not found else _pick("Connect", found)
        chosen = [known[id] for id in ids]
    if not dry_run:
        signing_in.ensure_signed_in(environment, local=local, no_browser=no_browser)
    invocation = _prepare_launcher(environment, dry_run)
    if not chosen:
        _set_up_alone(invocation, dry_run)
        return
    outcomes = operations.connect(chosen, invocation, dry_run=dry_run)
    if not dry_run:
        operations.check(chosen, outcomes, environment.name)
        if not all(outcome.error for outcome in outcomes):
            environments.make_default(environment)
    _report_connected(chosen, outcomes, invocation, dry_run)


def install(host: HostOption = None, dry_run: DryRunFlag = False) -> None:
    """Write a client's entry and hooks (Claude Code's by default), without checking them."""
    from kemory.connect import operations

    chosen = _to_connect(host or ["claude-code"])
    invocation = _prepare_launcher(output.environment(), dry_run)
    outcomes = operations.connect(chosen, invocation, dry_run=dry_run)
    _report_connected(chosen, outcomes, invocation, dry_run)


@app.command(rich_help_panel=_PANEL)
def disconnect(host: HostOption = None, dry_run: DryRunFlag = False) -> None:
    """Take kemory out of clients (with --env, only that vault). Your memories stay."""
    from kemory.connect import operations, registry, status

    known = registry.load()
    if host:
        ids = registry.split_ids(host)
    else:
        found = [row for row in map(status.of, known.values()) if row.connected]
        ids = [row.id for row in found] if dry_run or not found else _pick("Disconnect", found)
    chosen = [known[id] for id in (known if "all" in ids else ids)]
    env = output.environment().name if output.options.env else None
    outcomes = operations.disconnect(chosen, env, dry_run=dry_run)
    outcomes = [one for one in outcomes if one.changed or one.error or one.id in ids]
    if not outcomes:
        output.note("No client is connected.")
    steps = [] if dry_run else _restart_step(outcomes)
    verb = "would be disconnected" if dry_run else "disconnected"
    _report(outcomes, verb, "was not connected", steps, {"dry_run": dry_run})


@app.command(rich_help_panel=_PANEL)
def hosts() -> None:
    """List the clients that kemory knows, and which are installed and connected."""
    from kemory.connect import registry, status

    rows = [status.of(host) for host in registry.load().values()]

    def render() -> None:
        output.table(
            ["Id", "Client", "Status", "Memory"],
            [(row.id, row.name, _state(row), _memory(row)) for row in rows],
        )
        for row in rows:
            if row.error:
                output.warn(row.error)

    output.result({"items": [asdict(row) for row in rows]}, render)


def _to_connect(options: list[str]) -> list[Host]:
    from kemory.connect import registry, status

    ids = registry.split_ids(options)
    known = registry.load()
    if "all" in ids:
        found = [id for id, one in known.items() if one.is_installed() or status.of(one).connected]
        ids = [id for id in dict.fromkeys(found + ids) if id != "all"]
    if not ids:
        raise KemoryError("Found no AI client. Name one with --host: `kemory hosts` lists them.")
    return [known[id] for id in ids]


def _pick(verb: str, found: list[Status]) -> list[str]:
    if not output.is_interactive():
        names = ",".join(row.id for row in found)
        raise UsageError(f"There is no terminal to ask on. Pass --host all, or some of: {names}.")
    import questionary
    from prompt_toolkit.output import create_output

    width = max(len(row.name) for row in found)
    output.note(f"Found {count(len(found), 'client')}:")
    for row in found:
        output.note(f"  {row.name:<{width}}  {_state(row):<10}  {_memory(row)}")
    output.note()
    screen = create_output(sys.stderr)  # Stdout may be a pipe that awaits JSON.
    everything, some = f"{verb} all", "Choose some"
    choices = [everything, some, "Cancel"]
    answer = questionary.select(f"{verb} these clients?", choices, output=screen).unsafe_ask()
    ids = [row.id for row in found] if answer == everything else []
    if answer == some:
        ids = questionary.checkbox(
            "Which?",
            [questionary.Choice(row.name, row.id) for row in found],
            instruction="(Space marks, Enter confirms)",
            validate=lambda marked: bool(marked) or "Mark one with Space, or press Ctrl+C.",
            output=screen,
        ).unsafe_ask()
    if not ids:
        raise Cancelled("Cancelled. Nothing was changed.")
    return ids


def _state(row: Status) -> str:
    if row.error:
        return "unreadable"
    return "connected" if row.connected else "ready" if row.installed else "not found"


def _memory(row: Status) -> str:
    return "tools and automatic memory" if row.automatic_memory else "tools"


def _prepare_launcher(environment: environments.Environment, dry_run: bool) -> Invocation:
    from kemory.connect import launcher, locations
    from kemory.connect.commands import Invocation

    found = launcher.locate()
    if found.requirement:
        verb = "would be" if dry_run else "is being"
        output.note(f"This copy of kemory is temporary, so it {verb} installed as a uv tool:")
        output.note(f"  {locations.tilde(found.path)}")
        if found.uv_folders:
            output.note("Another program is called kemory here. It stays; use the path above.")
        if not dry_run:
            found.install()
    return Invocation(str(found.path), environment)


def _set_up_alone(invocation: Invocation, dry_run: bool) -> None:
    """With no client to wire: prove the vault, and give the entry to paste into any other."""
    environment, (command, *args) = invocation.environment, invocation.serve
    output.note("Found no AI client that kemory knows: `kemory hosts` lists them.")
    if not dry_run:
        from kemory.vault import open_vault

        open_vault(environment).prove_round_trip()
        environments.make_default(environment)
        output.note(f"The {environment.name} vault works: it stored, found and erased a memory.")
    output.note("To use it from any MCP client, paste this into its settings:")
    entry = {"mcpServers": {environment.server_name: {"command": command, "args": args}}}
    data = _summary(invocation, dry_run) | {"items": [], "next_steps": [], "ok": True}
    output.result(data | {"entry": entry}, lambda: output.show(json.dumps(entry, indent=2)))


def _summary(invocation: Invocation, dry_run: bool) -> dict[str, object]:
    return {"dry_run": dry_run, "env": invocation.environment.name, "launcher": invocation.launcher}


def _report_connected(
    chosen: list[Host], outcomes: list[Outcome], invocation: Invocation, dry_run: bool
) -> None:
    changed = {outcome.id for outcome in outcomes if outcome.changed and not outcome.error}
    steps = [host.next_step for host in chosen if host.next_step and host.id in changed]
    steps = [] if dry_run else _restart_step(outcomes) + steps
    verb = "would be connected" if dry_run else "connected"
    _report(outcomes, verb, "already connected", steps, _summary(invocation, dry_run))


def _restart_step(outcomes: list[Outcome]) -> list[str]:
    names = [outcome.name for outcome in outcomes if outcome.changed and not outcome.error]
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
        output.note(output.styled("✓ " if outcome.changed else "· ", "green") + output.styled(line))
    if steps:
        output.note(output.styled("\nLeft to do:", "bold"))
        bullets = Table.grid(padding=(0, 1))  # Wraps at words, with a hanging indent.
        for step in steps:
            bullets.add_row(" •", output.styled(step))
        output.note(bullets)
    ok = not any(outcome.error for outcome in outcomes)
    items = [asdict(outcome) | {"changed": outcome.changed} for outcome in outcomes]
    data = data | {"items": items, "next_steps": steps, "ok": ok}
    output.result(data, lambda: _show_plan(outcomes) if data["dry_run"] else None)
    if not ok:
        raise typer.Exit(1)


def _show_plan(outcomes: list[Outcome]) -> None:
    # Two clients can share a file.
    for diff in dict.fromkeys(diff for outcome in outcomes for diff in outcome.diffs):
        for line in diff.splitlines():
            output.show(output.styled(line, _DIFF_COLOURS.get(line[:1], "")))
    for outcome in outcomes:
        for command in outcome.commands:
            output.show(f"Would run: {command}")
