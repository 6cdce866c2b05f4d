"""The hooks of ours that a client already has, and how they start kemory."""

from dataclasses import dataclass
from pathlib import Path

from kemory.auth import environments
from kemory.connect import commands, hook_scripts, hooks, locations, plugins, scripts, status
from kemory.connect.commands import Call, Invocation
from kemory.connect.host import Host
from kemory.editing.document import read_document


@dataclass(frozen=True)
class Hook:
    line: str
    call: Call
    script: Path | None  # For a client that runs a file for each event.

    @property
    def kind(self) -> str:
        return self.call.words[1]


def place(host: Host) -> Host:
    """The host, with its hooks in its plugin if that is where they are."""
    return plugins.inside(host, host.plugin) if host.plugin and status.has_plugin(host) else host


def hooks_of(host: Host) -> list[Hook]:
    lines: list[tuple[str, Path | None]] = []
    if host.hooks and locations.candidates(host.hooks.file):
        document = read_document(locations.choose(host.hooks.file))
        lines += [(found.line, None) for found in hooks.find(host.hooks, document)]
    if folder := host.hook_scripts:
        for file in filter(Path.is_file, (hook_scripts.file_of(folder, e) for e in folder.events)):
            lines += [(line, file) for line in file.read_text("utf-8-sig", "replace").splitlines()]
    return [Hook(line, call, file) for line, file in lines if (call := commands.hook_call(line))]


def invocation(host: Host) -> Invocation | None:
    """None if it has no hooks that `connect` wrote for this state folder."""
    calls: list[Call | None] = [hook.call for hook in hooks_of(host)]
    if host.script and (file := locations.choose(host.script.file)).is_file():
        calls.append(scripts.call_in(file.read_bytes()))
    for call in filter(None, calls):
        if call.env and call.has_own_path and not call.other_home:
            return Invocation(call.program, environments.choose(call.env))
    return None
