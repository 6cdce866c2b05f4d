"""Hooks for a client that runs one executable file for each event, named after it."""

import stat
from dataclasses import dataclass
from pathlib import Path

from kemory.connect import commands, locations
from kemory.connect.commands import Invocation
from kemory.connect.host import Event, HookScripts

_NOTE = "# Written by `kemory connect`; `kemory disconnect` removes it."


@dataclass(frozen=True)
class MakeExecutable:
    """The step of a plan that follows the writing of a script."""

    file: Path

    def run(self) -> None:
        if _is_ours(self.file.read_bytes(), None):
            self.file.chmod(self.file.stat().st_mode | stat.S_IXUSR)


def file_of(scripts: HookScripts, event: Event) -> Path:
    suffix = ".ps1" if locations.SYSTEM == "windows" else ""
    return locations.choose(scripts.folder) / f"{event.name}{suffix}"


def put(scripts: HookScripts, event: Event, invocation: Invocation, old: bytes | None) -> bytes:
    """An event has room for one script, so the user's own stays."""
    if old is not None and not _is_ours(old, None):
        return old
    words = (event.kind, "--agent", scripts.agent, *event.flags)
    if locations.SYSTEM == "windows":  # Without the mark, PowerShell 5 reads the file as ANSI.
        return f"{_NOTE}\n{invocation.hook('powershell', *words)}\n".encode("utf-8-sig")
    return f"#!/bin/sh\n{_NOTE}\n{invocation.hook('sh', *words)}\n".encode()


def remove(env: str | None, old: bytes | None) -> bytes | None:
    return None if old and _is_ours(old, env) else old


def _is_ours(content: bytes, env: str | None) -> bool:
    lines = content.decode("utf-8-sig", "replace").splitlines()
    calls = [commands.hook_call(line) for line in lines if line and not line.startswith("#")]
    return bool(calls) and all(call and call.serves(env) for call in calls)
