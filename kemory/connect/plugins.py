"""Our plugin for a client that installs plugins through its own command."""

import hashlib
import shlex
import shutil
import stat
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kemory import files, paths
from kemory.connect import locations, templates
from kemory.connect.host import Host, Plugin
from kemory.editing.document import Document, open_document
from kemory.errors import KemoryError

_COMMAND_TIMEOUT_S = 60


class CommandFailed(KemoryError):
    pass


def folder(plugin: Plugin) -> Path:
    """A lasting place, since the client loads the plugin from there; one for each profile."""
    profile = hashlib.sha256(bytes(locations.choose(plugin.settings_file))).hexdigest()[:8]
    return Path(paths.state("plugins", f"{plugin.source}-{profile}"))


def inside(host: Host, plugin: Plugin) -> Host:
    """The host with its entry and hooks moved into the plugin."""
    server = replace(host.server, file=(folder(plugin) / plugin.server_file,))
    hooks = host.hooks and replace(host.hooks, file=(folder(plugin) / plugin.hooks_file,))
    return replace(host, server=server, hooks=hooks, plugin=None)


def manifests(plugin: Plugin) -> dict[Path, bytes]:
    source = Path(paths.shipped("hooks", plugin.source))
    shipped = sorted(path for path in source.rglob("*") if path.is_file())
    return {folder(plugin) / path.relative_to(source): path.read_bytes() for path in shipped}


def is_enabled(plugin: Plugin, settings: Document) -> bool:
    return all(settings.get(at) == value for at, value in _settings(plugin).items())


def is_mentioned(plugin: Plugin, settings: Document) -> bool:
    return any(settings.get(at) is not None for at in _settings(plugin))


def enable(plugin: Plugin, settings: Document) -> None:
    for at, value in _settings(plugin).items():
        settings.set(at, value)


def disable(plugin: Plugin, settings: Document) -> None:
    for at in _settings(plugin):
        if settings.get(at) is not None:
            settings.remove(at)
            settings.prune(at[:1])


@dataclass(frozen=True)
class Commands:
    """A step of a plan that runs the client's own command."""

    plugin: Plugin
    arguments: list[list[str]]
    optional: bool = False

    @property
    def argvs(self) -> list[list[str]]:
        filled = templates.fill(self.arguments, {"folder": str(folder(self.plugin))})
        return [[self.plugin.command, *arguments] for arguments in filled]

    def run(self) -> None:
        file = locations.choose(self.plugin.settings_file)
        before = file.read_bytes() if file.exists() else None
        mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o600
        try:
            for argv in self.argvs:
                _run(argv)
        except CommandFailed:
            if not self.optional:
                raise
        finally:
            # The client reformats its settings. Take that back: the plan's next step makes
            # the same change and keeps every other byte.
            after = file.read_bytes() if file.exists() else None
            if after != before and self._others(file, after) == self._others(file, before):
                if before is None:
                    file.resolve().unlink()
                else:
                    files.write_atomic(file, before, mode)

    def _others(self, file: Path, raw: bytes | None) -> dict[str, Any]:
        settings = open_document(file, raw or b"")
        disable(self.plugin, settings)
        return {key: value for key, value in settings.data.items() if value != {}}


def _settings(plugin: Plugin) -> dict[tuple[str, str], Any]:
    filled = templates.fill(plugin.settings, {"folder": str(folder(plugin))})
    return {(key, name): value for key, table in filled.items() for name, value in table.items()}


def _run(argv: list[str]) -> None:
    try:
        done = subprocess.run(
            [shutil.which(argv[0]) or argv[0], *argv[1:]],
            cwd=Path.home(),  # Away from any project's settings.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CommandFailed(f"`{shlex.join(argv)}` failed: {error}") from error
    if done.returncode:
        reason = " ".join((done.stderr or done.stdout).split())
        raise CommandFailed(f"`{shlex.join(argv)}` failed: {reason or done.returncode}")
