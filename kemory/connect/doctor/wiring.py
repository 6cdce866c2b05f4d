"""What one client's files hold of ours, and the repair that writes it afresh."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kemory.auth import environments
from kemory.auth.environments import Environment
from kemory.connect import (
    commands,
    desktop,
    entries,
    installed,
    launcher,
    locations,
    operations,
    plans,
    plugins,
    status,
)
from kemory.connect.commands import Invocation
from kemory.connect.doctor.findings import Context, Repair
from kemory.connect.host import Host
from kemory.editing import plan as edits
from kemory.editing.document import read_document
from kemory.errors import KemoryError


@dataclass(frozen=True)
class Entry:
    file: Path
    name: str
    argv: tuple[str, ...]
    env: str
    other_home: str | None


class Wiring:
    def __init__(self, context: Context, host: Host) -> None:
        self.context, self.host = context, host
        self._default = context.environment.name if context.environment else ""
        plugin = host.plugin if status.has_plugin(host) else None
        places = [host, plugins.inside(host, plugin)] if plugin else [host]
        self.entries = [entry for place in places for entry in self._entries_in(place)]
        self.hooks = [hook for place in places for hook in installed.hooks_of(place)]
        self.hook_envs = list(dict.fromkeys(self._env(hook.call) for hook in self.hooks))
        self.is_connected = bool(self.entries or plugin)
        # Connecting takes the hooks over, so the environment that has them comes last.
        names = [one.env for one in self.entries] or self.hook_envs
        hooked = self.hook_envs or [self._default]
        self.envs = sorted(dict.fromkeys(names or [self._default]), key=hooked.__contains__)

    @property
    def other_home(self) -> str | None:
        """The state folder that the client uses, if it is not this run's."""
        return next((entry.other_home for entry in self.entries if entry.other_home), None)

    @property
    def environments(self) -> list[Environment]:
        return [environments.choose(name) for name in self.envs if name]

    def is_as_connect_writes(self) -> bool:
        """Whichever copy of kemory it launches."""
        last = self.environments[-1]
        program = next(entry.argv[0] for entry in self.entries if entry.env == last.name)
        return not self._connect(Invocation(program, last), dry_run=True).changed

    def remedy(self, otherwise: str) -> Repair | str:
        """Connecting again, for the same environments. Advice, if that would not help."""
        try:
            found = self.context.once(launcher.locate)
            calls = [Invocation(str(found.path), one) for one in self.environments]
            previews = [self._connect(call, dry_run=True) for call in calls]
            surplus = [edits.preview(edit).diff() for edit in self._without_duplicates()]
        except KemoryError as error:
            return str(error)
        if refused := next((one.error for one in previews if one.error), None):
            return refused
        diffs = surplus + [diff for one in previews for diff in one.diffs]
        diffs += [f"Run: {command}" for one in previews for command in one.commands]
        diffs += [f"Install as a uv tool: {found.requirement}"] if found.requirement else []
        inert = [
            one.script for one in self.hooks if one.script and not os.access(one.script, os.X_OK)
        ]
        diffs += [f"Make executable: {file}" for file in inert]
        if not diffs:
            return otherwise
        summary = f"Connect {self.host.name} to {', '.join(self.envs)}"
        return Repair(summary, partial(self._repair, calls), diffs)

    def duplicates(self) -> list[Entry]:
        """Entries for an environment that another, in a file of the same folder, serves."""
        kept: dict[tuple[Path, str], Entry] = {}
        usual = {one.server_name for one in self.environments}
        for entry in sorted(self.entries, key=lambda entry: entry.name not in usual):
            kept.setdefault((entry.file.parent, entry.env), entry)
        return [entry for entry in self.entries if entry not in kept.values()]

    def _repair(self, calls: list[Invocation]) -> str:
        if (found := launcher.locate()).requirement:
            found.install()
        for edit in self._without_duplicates():
            if desktop.holding([str(edit.path)]):
                raise KemoryError(f"{self.host.name} would undo the edit. Quit it, then try again.")
            edits.apply(edit)
        for call in calls:
            if error := self._connect(call, dry_run=False).error:
                raise KemoryError(error)
        return f"Restart {self.host.name}, if it is open."

    def _connect(self, invocation: Invocation, *, dry_run: bool) -> operations.Outcome:
        return operations.connect(
            [self.host], invocation, dry_run=dry_run, consent=self.context.consent
        )[0]

    def _without_duplicates(self) -> list[edits.Edit]:
        plan = plans.Plan()
        for entry in self.duplicates():
            plan.edit(entry.file, partial(entries.remove_named, self.host.server, entry.name))
        return [step for step in plan.steps if isinstance(step, edits.Edit)]

    def _entries_in(self, place: Host) -> list[Entry]:
        return [
            Entry(file, name, tuple(argv), self._env(call), call.other_home)
            for file in locations.candidates(place.server.file)
            for name, argv in entries.find(place.server, read_document(file)).items()
            if (call := commands.server_call(argv))
        ]

    def _env(self, call: commands.Call) -> str:
        return (call.env or self._default).lower()
