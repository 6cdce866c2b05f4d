"""The clients that kemory knows, each read from one file in `hosts/`.

The fields below are that file's keys; docs/clients.md explains them.
"""

import shutil
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from kemory import paths
from kemory.connect import locations, shapes
from kemory.connect.locations import Location
from kemory.editing.document import open_document
from kemory.errors import KemoryError, UsageError


@dataclass(frozen=True)
class Detect:
    commands: list[str] = field(default_factory=list)
    apps: list[str] = field(default_factory=list)
    paths: Location = field(default_factory=list)


@dataclass(frozen=True)
class Server:
    file: Location
    at: list[str]
    entry: dict[str, Any]
    project_file: str | list[str] = ""
    project_at: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Event:
    kind: str
    name: str
    flags: list[str] = field(default_factory=list)
    handler: dict[str, Any] = field(default_factory=dict)
    group: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Hooks:
    file: Location
    agent: str
    at: list[str]
    handler: dict[str, Any]
    events: list[Event]
    group: dict[str, Any] = field(default_factory=dict)
    header: dict[str, Any] = field(default_factory=dict)
    strict: bool = False
    windows_shell: str = "powershell"
    approvals_at: list[str] = field(default_factory=list)
    project_file: str | list[str] = ""
    project_at: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Script:
    file: Location
    source: str
    replaces: dict[str, Any] = field(default_factory=dict)
    project_file: str | list[str] = ""


@dataclass(frozen=True)
class Plugin:
    source: str
    server_file: str
    hooks_file: str
    command: str
    install: list[list[str]]
    uninstall: list[list[str]]
    settings_file: Location
    settings: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Host:
    id: str
    name: str
    server: Server
    detect: Detect = field(default_factory=Detect)
    hooks: Hooks | None = None
    script: Script | None = None
    plugin: Plugin | None = None
    next_step: str = ""

    @property
    def automatic_memory(self) -> bool:
        return bool(self.hooks or self.script)

    def is_installed(self) -> bool:
        folders = (Path("/Applications"), Path.home() / "Applications")
        signs = locations.candidates(self.detect.paths)
        signs += [folder / app for folder in folders for app in self.detect.apps]
        return any(map(shutil.which, self.detect.commands)) or any(map(Path.exists, signs))

    def for_project(self, root: Path) -> "Host | None":
        """The same client, pointed at a repository's own files. None if it reads no such file."""
        server = _in_project(self.server, root)
        if not server:
            return None
        hooks = self.hooks and _in_project(self.hooks, root)
        return replace(
            self,
            server=server,
            hooks=hooks and replace(hooks, approvals_at=[]),  # Those are in the user's own file.
            script=self.script and _in_project(self.script, root),
            plugin=None,
        )


_Section = TypeVar("_Section", Server, Hooks, Script)


def _in_project(section: _Section, root: Path) -> _Section | None:
    names = section.project_file
    if not names:
        return None
    files = [root.absolute() / name for name in ([names] if isinstance(names, str) else names)]
    changes: dict[str, Any] = {"file": tuple(files)}
    if at := getattr(section, "project_at", None):
        changes["at"] = at
    return replace(section, **changes)


_SECTIONS = {"server": Server, "detect": Detect, "hooks": Hooks, "script": Script, "plugin": Plugin}


def load() -> dict[str, Host]:
    """Every host that exists on this system, by id."""
    files = sorted(Path(paths.shipped("hosts")).glob("*.toml"))
    tables = {file.stem: tomllib.loads(file.read_text("utf-8-sig")) for file in files}
    hosts = {}
    for file in files:
        try:
            hosts[file.stem] = _build(file.stem, tables)
        except (TypeError, KeyError) as error:
            raise KemoryError(f"{file} does not describe a client: {error}.") from error
    return {id: host for id, host in hosts.items() if locations.candidates(host.server.file)}


def for_file(path: Path) -> Host:
    """A host for the config file of a client that we do not know, shaped as its servers are."""
    path = path.expanduser().absolute()
    document = open_document(path, path.read_bytes() if path.is_file() else b"")
    return Host("custom", path.name, Server((path,), *shapes.guess(document)))


def split_ids(options: list[str]) -> list[str]:
    """The distinct ids in repeated, comma-separated `--host` options, `all` included."""
    ids = [word.strip().lower() for option in options for word in option.split(",")]
    known = load()
    for id in ids:
        if id not in (*known, "all"):
            raise UsageError(f"Unknown host {id!r}. Choose from: {', '.join(known)}, all.")
    return list(dict.fromkeys(ids))


def _build(id: str, tables: dict[str, dict[str, Any]]) -> Host:
    table = dict(tables[id])
    if isinstance(table.get("hooks"), str):
        table["hooks"] = tables[table["hooks"]]["hooks"]
    if "hooks" in table:
        events = [
            Event(kind, event) if isinstance(event, str) else Event(kind, **event)
            for kind, listed in table["hooks"]["events"].items()
            for event in listed
        ]
        table["hooks"] = table["hooks"] | {"events": events}
    sections = {name: build(**table[name]) for name, build in _SECTIONS.items() if name in table}
    return Host(id, **(table | sections))
