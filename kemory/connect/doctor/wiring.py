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
    hook_scripts,
    hooks,
    installed,
    launcher,
    locations,
    operations,
    plans,
    plugins,
    status,
    templates,
)
from kemory.connect.commands import Invocation
from kemory.connect.doctor.findings import Context, Repair
from kemory.connect.registry import Host
from kemory.editing import plan as edits
from kemory.errors import KemoryError


@dataclass(frozen=True)
class Entry:
    file: Path
    name: str
    argv: tuple[str, ...]
    env: str


@dataclass(frozen=True)
class Hook:
    kind: str
    line: str
    env: str
    script: Path | None = None  # For a client that runs a file for each event.


class Wiring:
    def __init__(self, context: Context, host: Host) -> None:
        self.context, self.host = context, host
        self._default = context.environment.name if context.environment else ""
        plugin = host.plugin if status.has_plugin(host) else None
        places = [host, plugins.inside(host, plugin)] if plugin else [host]
        self.entries = [entry for place in places for entry in self._entries_in(place)]
        self.hooks = [hook for place in places for hook in self._hooks_in(place)]
        self.hooks += self._hooks_in_scripts()
        self.is_connected = bool(self.entries or plugin)
        # Connecting takes the hooks over, so the environment that has them comes last.
        names = [one.env for one in self.entries] or [one.env for one in self.hooks]
        hooked = {hook.env for hook in self.hooks} or {self._default}
        self.envs = sorted(dict.fromkeys(names or [self._default]), key=hooked.__contains__)

    @property
    def other_home(self) -> str | None:
        """The state folder that the client uses, if it is not this run's."""
        homes = (installed.other_home(list(entry.argv)) for entry in self.entries)
        return next(filter(None, homes), None)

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
            Entry(file, name, tuple(argv), self._env(commands.server_call(argv)))
            for file in locations.candidates(place.server.file)
            for name, argv in entries.find(place.server, status.read(file)).items()
        ]

    def _hooks_in(self, place: Host) -> list[Hook]:
        if not place.hooks or not locations.candidates(place.hooks.file):
            return []
        document = status.read(locations.choose(place.hooks.file))
        slot = templates.slots(place.hooks.handler)["command"]
        lines = [
            (one.kind, document.get((*one.at, *slot))) for one in hooks.find(place.hooks, document)
        ]
        return [Hook(kind, line, self._env(commands.hook_call(line))) for kind, line in lines]

    def _hooks_in_scripts(self) -> list[Hook]:
        folder = self.host.hook_scripts
        return [
            Hook(call.words[1], line, self._env(call), file)
            for event in (folder.events if folder else ())
            if folder and (file := hook_scripts.file_of(folder, event)).is_file()
            for line in file.read_text("utf-8-sig", "replace").splitlines()
            if (call := commands.hook_call(line))
        ]

    def _env(self, call: commands.Call | None) -> str:
        return ((call and call.env) or self._default).lower()
