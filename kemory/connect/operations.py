"""Connecting, checking and disconnecting clients. One client's failure does not stop the rest."""

import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kemory.connect import plans, plugins, probe, registry, status
from kemory.connect.commands import Invocation
from kemory.connect.registry import Host
from kemory.editing import plan as edits
from kemory.errors import KemoryError


@dataclass
class Outcome:
    id: str
    name: str
    files: list[str] = field(default_factory=list)  # Those that changed, or would.
    commands: list[str] = field(default_factory=list)
    diffs: list[str] = field(default_factory=list)  # For a dry run only.
    tools: list[str] | None = None  # None unless the entry was launched.
    warning: str | None = None
    error: str | None = None

    @property
    def changed(self) -> bool:
        return bool(self.files or self.commands)


def connect(hosts: list[Host], invocation: Invocation, *, dry_run: bool) -> list[Outcome]:
    def wire(host: Host, outcome: Outcome) -> None:
        try:
            _carry_out(plans.connect(host, invocation), outcome, dry_run)
        except plugins.CommandFailed as error:
            outcome.warning = f"{host.name} gets an entry and hooks, not the plugin: {error}"
            plugin_files, outcome.files = outcome.files, []
            _carry_out(plans.connect(host, invocation, allow_plugin=False), outcome, dry_run)
            # What only took the plugin away again is no change.
            outcome.files = [file for file in outcome.files if file not in plugin_files]
            outcome.commands = []

    return [_attempt(host, wire) for host in hosts]


def disconnect(hosts: list[Host], env: str | None, *, dry_run: bool) -> list[Outcome]:
    staying = [host for host in registry.load().values() if host not in hosts]

    def unwire(host: Host, outcome: Outcome) -> None:
        _carry_out(plans.disconnect(host, env, staying), outcome, dry_run)

    return [_attempt(host, unwire) for host in hosts]


def check(hosts: list[Host], outcomes: list[Outcome], env: str) -> None:
    """Launch what the clients' files now hold, each distinct command once, side by side."""
    wired = [pair for pair in zip(hosts, outcomes, strict=True) if not pair[1].error]
    written = {host.id: next(iter(status.launched(host, env)), []) for host, _ in wired}
    with ThreadPoolExecutor() as pool:
        distinct = {tuple(argv) for argv in written.values() if argv}
        answers = {argv: pool.submit(probe.list_tools, list(argv)) for argv in distinct}

    def note_tools(host: Host, outcome: Outcome) -> None:
        if not written[host.id]:
            raise KemoryError(f"The entry is gone again. Quit {host.name}, then connect again.")
        outcome.tools = answers[tuple(written[host.id])].result()

    for host, outcome in wired:
        _attempt(host, note_tools, outcome)


def _attempt(
    host: Host, action: Callable[[Host, Outcome], None], outcome: Outcome | None = None
) -> Outcome:
    outcome = outcome or Outcome(host.id, host.name)
    try:
        action(host, outcome)
    except KemoryError as error:
        outcome.error = str(error)
    except OSError as error:
        outcome.error = f"{error.filename or host.name}: {error.strerror or error}."
    return outcome


def _carry_out(plan: plans.Plan, outcome: Outcome, dry_run: bool) -> None:
    if not dry_run:  # A file that must be refused stops the client before any other is written.
        _carry_out(plan, Outcome(outcome.id, outcome.name), dry_run=True)
    for step in plan.steps:
        if isinstance(step, plugins.Commands):
            if not dry_run:
                step.run()
            outcome.commands += map(shlex.join, step.argvs)
        elif (change := edits.preview(step) if dry_run else edits.apply(step)).changed:
            outcome.files.append(str(step.path))
            if dry_run:
                outcome.diffs.append(change.diff())
