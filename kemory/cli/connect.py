"""Commands that wire clients to kemory."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kemory.auth import environments
from kemory.cli import (
    choosing,
    cloud,
    embeddings,
    importing,
    moving,
    output,
    restarting,
    signing_in,
)
from kemory.cli import outcomes as report
from kemory.cli.choosing import Scope
from kemory.cli.output import DryRunFlag
from kemory.cli.progress import working
from kemory.errors import UsageError

if TYPE_CHECKING:
    from kemory.connect.commands import Invocation

app = typer.Typer()

HostOption = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="ID", help="A client's id, or all. Repeat it, or use commas."),
]
ScopeOption = Annotated[
    Scope | None,
    typer.Option(metavar="SCOPE", help="user (the default), or project: this repository's files."),
]
ConfigOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Any client's config file: the entry only.")
]
NameOption = Annotated[str | None, typer.Option("--name", metavar="NAME", help="The entry's name.")]
RestartFlag = Annotated[
    bool, typer.Option("--yes", "-y", help="Quit and reopen Claude Desktop without asking.")
]


connect_app = typer.Typer()
connect_app.command()(cloud.copilot_cloud)
app.add_typer(connect_app, name="connect")


@connect_app.callback(invoke_without_command=True)
def connect(
    context: typer.Context,
    host: HostOption = None,
    scope: ScopeOption = None,
    dry_run: DryRunFlag = False,
    yes: RestartFlag = False,
    local: signing_in.LocalFlag = False,
    no_browser: signing_in.NoBrowserFlag = False,
) -> None:
    """Find your AI clients and give them one shared memory."""
    if context.invoked_subcommand:
        if any(context.params.values()):
            raise UsageError(f"Put the options after {context.invoked_subcommand}.")
        return
    from kemory.connect import operations

    environment = signing_in.environment_to_connect(ask=not (host or dry_run), local=local)
    is_moving = environments.last_used() == environments.EMBEDDED and not environment.is_embedded
    chosen = choosing.to_connect(host, scope, ask=not dry_run)
    if not dry_run:
        signing_in.ensure_signed_in(environment, local=local, no_browser=no_browser)
    invocation = _invocation(environment, scope, dry_run)
    if not chosen:
        _set_up_alone(invocation, dry_run)
        return
    consent = restarting.consent(yes)
    outcomes = operations.connect(chosen, invocation, dry_run=dry_run, consent=consent)
    steps = []
    if not dry_run:
        with working("Launching what was written"):
            operations.check(chosen, outcomes, environment.name)
        if not all(outcome.error for outcome in outcomes):
            environments.make_default(environment)
            if environment.is_embedded:
                embeddings.set_up_if_possible()
        steps = moving.leave_other_vaults(chosen, outcomes, environment, consent, ask=not yes)
        steps += _path_step(invocation)
    report.connected(chosen, outcomes, invocation, dry_run, steps)
    if dry_run:
        return
    if not environment.is_embedded and moving.embedded_was_used():
        # No offer of past prompts: the copy brings them, without those that were forgotten.
        if is_moving:
            moving.say_how_to_copy(environment)
    elif not yes:
        importing.offer_past_prompts(environment, [outcome.id for outcome in outcomes])


def install(
    host: HostOption = None,
    scope: ScopeOption = None,
    config: ConfigOption = None,
    name: NameOption = None,
    dry_run: DryRunFlag = False,
    yes: RestartFlag = False,
) -> None:
    """Write a client's entry and hooks (Claude Code's by default), without checking them."""
    from kemory.connect import custom, operations

    name = _checked(name)
    if config:
        in_file, like = choosing.in_file(config, host, scope)
    chosen = [in_file] if config else choosing.to_connect(host or ["claude-code"], scope)
    invocation = replace(_invocation(output.environment(), scope, dry_run), name=name)
    consent = restarting.consent(yes)
    outcomes = operations.connect(chosen, invocation, dry_run=dry_run, consent=consent)
    if config and not (dry_run or outcomes[0].error):
        custom.track(in_file, like)
    report.connected(chosen, outcomes, invocation, dry_run)


@app.command()
def disconnect(
    host: HostOption = None,
    scope: ScopeOption = None,
    config: ConfigOption = None,
    name: NameOption = None,
    dry_run: DryRunFlag = False,
    yes: RestartFlag = False,
) -> None:
    """Take kemory out of clients (with --env, only that vault). Your memories stay."""
    from kemory.connect import custom, operations

    name = _checked(name)
    if config:
        in_file, like = choosing.in_file(config, host, scope)
        chosen, ids = [in_file], [in_file.id]
    else:
        chosen, ids = choosing.to_disconnect(host, scope, ask=not dry_run)
    env = output.environment().name if output.options.env else None
    consent = restarting.consent(yes)
    outcomes = operations.disconnect(chosen, env, dry_run=dry_run, name=name, consent=consent)
    if config and not (dry_run or outcomes[0].error):
        custom.track(in_file, like)
    outcomes = [one for one in outcomes if one.changed or one.error or one.warning or one.id in ids]
    steps = [] if dry_run else report.restart_step(outcomes)
    report.disconnected(outcomes, steps, {"dry_run": dry_run})


@app.command()
def hosts() -> None:
    """List the clients that kemory knows, and which are installed and connected."""
    from kemory.connect import registry, status

    rows = [status.of(host) for host in registry.load().values()]

    def render() -> None:
        # Those on this machine go last, where a short terminal still shows them.
        ordered = sorted(rows, key=lambda row: row.installed or row.connected)
        output.table(
            ["Id", "Client", "Status", "Memory"],
            [(row.id, row.name, choosing.state(row), choosing.memory(row)) for row in ordered],
        )
        for row in rows:
            if row.error:
                output.warn(row.error)

    output.result({"items": [asdict(row) for row in rows]}, render)


def _checked(name: str | None) -> str:
    if name is not None and not (name.strip() and name.isprintable()):
        raise UsageError("--name needs some text, on one line.")
    return name or ""


def _invocation(
    environment: environments.Environment, scope: Scope | None, dry_run: bool
) -> Invocation:
    from kemory.connect import projects
    from kemory.connect.commands import ON_PATH, Invocation

    if scope is not Scope.PROJECT:
        return _prepare_launcher(environment, dry_run)
    output.note("A repository's files start `kemory` from PATH, so each person installs it there.")
    if not projects.program():
        output.warn("`kemory` on your PATH is missing or another program. Put this one first.")
    return Invocation(ON_PATH, environment)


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


def _path_step(invocation: Invocation) -> list[str]:
    from kemory.connect import launcher, locations

    folder = launcher.folder_off_path(invocation.launcher)
    return [f"Add {locations.tilde(folder)} to your PATH, to run `kemory`."] if folder else []


def _set_up_alone(invocation: Invocation, dry_run: bool) -> None:
    """With no client to wire: prove the vault, and give the entry to paste into any other."""
    environment, (command, *args) = invocation.environment, invocation.serve
    output.note("Found no AI client that kemory knows: `kemory hosts` lists them.")
    if not dry_run:
        from kemory.vault import open_vault

        open_vault(environment).prove_round_trip()
        environments.make_default(environment)
        output.note(f"The {environment.name} vault works: it stored, found and erased a memory.")
        if environment.is_embedded:
            embeddings.set_up_if_possible()
    steps = _path_step(invocation)
    for step in steps:
        output.note(step)
    output.note("To use it from any MCP client, paste this into its settings:")
    entry = {"mcpServers": {environment.server_name: {"command": command, "args": args}}}
    data = report.summary(invocation, dry_run) | {"items": [], "next_steps": steps, "ok": True}
    output.result(data | {"entry": entry}, lambda: output.show(json.dumps(entry, indent=2)))
