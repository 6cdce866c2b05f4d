"""Connecting, checking and disconnecting clients. One client's failure does not stop the rest."""

import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from kemory import hook_runs
from kemory.connect import (
    desktop,
    installed,
    locations,
    plans,
    plugins,
    probe,
    projects,
    registry,
    sharing,
    status,
    vendor,
)
from kemory.connect.commands import Invocation
from kemory.connect.host import Host
from kemory.editing import plan as edits
from kemory.errors import KemoryError, explain


@dataclass
class Outcome:
    id: str
    name: str
    files: list[str] = field(default_factory=list)  # Those that changed, or would.
    commands: list[str] = field(default_factory=list)
    diffs: list[str] = field(default_factory=list)  # For a dry run only.
    installed: bool = True  # False if connect wrote for a client that it did not find.
    tools: list[str] | None = None  # None unless the entry was launched.
    served_by: str | None = None  # What gives the client its tools, if no entry of its own does.
    reopened: bool = False  # We quit the client for the edit, and started it again.
    warning: str | None = None
    error: str | None = None

    @property
    def changed(self) -> bool:
        return bool(self.files or self.commands)

    def warn(self, message: str) -> None:
        self.warning = f"{self.warning} {message}" if self.warning else message


def connect(
    hosts: list[Host],
    invocation: Invocation,
    *,
    dry_run: bool,
    consent: desktop.Consent = desktop.refuse,
) -> list[Outcome]:
    environment = invocation.environment

    def wire(host: Host, outcome: Outcome) -> None:
        outcome.installed = host.id == "custom" or host.is_installed()
        carry_out = partial(_carry_out, host, outcome, dry_run, consent)
        if served := vendor.served_by(host, environment):
            outcome.served_by = served.description
            carry_out(plans.stand_aside(host, invocation, with_hooks=not served.hooks))
            return
        if file := sharing.borrowed_entry(host, environment.name, hosts):
            outcome.served_by = f"the entry in {locations.tilde(file)}"
            carry_out(plans.stand_aside(host, invocation, with_hooks=True))
            return
        if other := vendor.plugin_in(host):
            outcome.warning = (
                f"{host.name} also reaches hosted Kemory through {other.description}. "
                f"Remove that plugin to keep its memories in the {environment.name} vault alone."
            )
        try:
            carry_out(plans.connect(host, invocation))
        except plugins.CommandFailed as error:
            outcome.warn(f"{host.name} gets an entry and hooks, not the plugin: {error}")
            plugin_files, outcome.files = outcome.files, []
            carry_out(plans.connect(host, invocation, allow_plugin=False))
            # What only took the plugin away again is no change.
            outcome.files = [file for file in outcome.files if file not in plugin_files]
            outcome.commands = []

    return _attempt_each(hosts, wire)


def refresh_hooks() -> list[Outcome]:
    """Add and remove the extra kinds of hook, in each client that has hooks of ours."""
    outcomes = []

    def refresh(host: Host, outcome: Outcome) -> None:
        place = installed.place(host)
        if invocation := installed.invocation(place):
            outcomes.append(outcome)
            _carry_out(host, outcome, False, desktop.refuse, plans.refresh(place, invocation))

    for host in registry.load().values():
        outcome = _attempt(host, refresh)
        if outcome.error and outcome not in outcomes and host.automatic_memory:
            outcomes.append(outcome)
    return outcomes


def disconnect(
    hosts: list[Host],
    env: str | None,
    *,
    dry_run: bool,
    name: str = "",
    consent: desktop.Consent = desktop.refuse,
) -> list[Outcome]:
    leaving = {host.id for host in hosts}
    staying = [host for host in registry.load().values() if host.id not in leaving]
    if root := next((host.root for host in hosts), None):
        staying = list(filter(None, (host.for_project(root) for host in staying)))

    def unwire(host: Host, outcome: Outcome) -> None:
        if name:
            plan = plans.disconnect_entry(host, env, name, staying)
        else:
            plan = plans.disconnect(host, env, staying)
        _carry_out(host, outcome, dry_run, consent, plan)
        if host.hooks and outcome.changed and not dry_run:
            hook_runs.note_disconnected(host.hooks.agent)
        if names := ", ".join(other.name for other in sharing.needing_entry(host, staying)):
            outcome.warn(f"{host.name} keeps its tools: the same entry serves {names}.")
        if env in (None, vendor.PLUGIN_ENVIRONMENT) and (served := vendor.plugin_in(host)):
            outcome.warn(f"{host.name} still has {served.description}. Remove it in the client.")

    return _attempt_each(hosts, unwire)


def check(hosts: list[Host], outcomes: list[Outcome], env: str) -> None:
    """Launch what the clients' files now hold, each distinct command once, side by side."""
    pairs = zip(hosts, outcomes, strict=True)
    wired = [(host, outcome) for host, outcome in pairs if not (outcome.error or outcome.served_by)]
    written = {host.id: next(iter(status.launched(host, env)), []) for host, _ in wired}
    if any(host.root for host in hosts):
        if not (program := projects.program()):
            return  # It would prove nothing, and might start another program.
        written = {id: argv and [program, *argv[1:]] for id, argv in written.items()}
    with ThreadPoolExecutor() as pool:
        distinct = {tuple(argv) for argv in written.values() if argv}
        answers = {argv: pool.submit(probe.list_tools, list(argv)) for argv in distinct}

    def note_tools(host: Host, outcome: Outcome) -> None:
        if not written[host.id]:
            raise KemoryError(f"The entry is gone again. Quit {host.name}, then connect again.")
        outcome.tools = answers[tuple(written[host.id])].result()

    for host, outcome in wired:
        _attempt(host, note_tools, outcome)


def _attempt_each(hosts: list[Host], action: Callable[[Host, Outcome], None]) -> list[Outcome]:
    """Claude Desktop goes first, so that giving up at its question leaves no client changed."""
    in_turn = sorted(hosts, key=lambda host: host.id != desktop.ID)
    outcomes = {host.id: _attempt(host, action) for host in in_turn}
    return [outcomes[host.id] for host in hosts]


def _attempt(
    host: Host, action: Callable[[Host, Outcome], None], outcome: Outcome | None = None
) -> Outcome:
    outcome = outcome or Outcome(host.id, host.name)
    try:
        action(host, outcome)
    except KemoryError as error:
        outcome.error = str(error)
    except OSError as error:
        outcome.error = explain(error)
    return outcome


def _carry_out(
    host: Host, outcome: Outcome, dry_run: bool, consent: desktop.Consent, plan: plans.Plan
) -> None:
    # A file that must be refused stops the client before any other is written.
    previews = [edits.preview(step) for step in plan.steps if isinstance(step, edits.Edit)]
    changes = [change for change in previews if change.changed]
    changing = [str(change.path) for change in changes]
    commands = [step for step in plan.steps if isinstance(step, plugins.Commands)]
    if host.root:
        projects.require_inside(host.root, changing)
    if dry_run:
        outcome.files += changing
        outcome.diffs += [change.diff() for change in changes]
        outcome.commands += [shlex.join(argv) for step in commands for argv in step.argvs]
    elif app := desktop.holding(changing):
        consent(app)
        try:
            app.quit()
            _apply(plan, outcome)
        finally:
            if app.has_quit():
                outcome.reopened = app.reopen()
                if not outcome.reopened:
                    outcome.warn("Claude Desktop did not start again. Open it yourself.")
    elif changing or len(previews) < len(plan.steps):  # Or a step that is not an edit.
        _apply(plan, outcome)


def _apply(plan: plans.Plan, outcome: Outcome) -> None:
    for step in plan.steps:
        if not isinstance(step, edits.Edit):
            step.run()
        elif edits.apply(step).changed:
            outcome.files.append(str(step.path))
        if isinstance(step, plugins.Commands):
            outcome.commands += map(shlex.join, step.argvs)
