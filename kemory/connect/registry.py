"""The clients that kemory knows, each read from one file in `hosts/` or the user's own.

The fields below are that file's keys; docs/clients.md explains them.
"""

import shutil
import sys
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from kemory import paths, reading
from kemory.connect import locations, shapes, templates
from kemory.connect.locations import Location
from kemory.editing.document import read_document
from kemory.errors import KemoryError, UsageError


@dataclass(frozen=True)
class Detect:
    commands: list[str] = field(default_factory=list)
    apps: list[str] = field(default_factory=list)
    paths: Location = field(default_factory=list)
    folders: Location = field(default_factory=list)


@dataclass(frozen=True)
class Server:
    file: Location
    at: list[str]
    entry: dict[str, Any]
    listed: bool = False
    strict: bool = False
    expands: str = ""
    project_file: str | list[str] = ""
    project_at: list[str] = field(default_factory=list)
    project_entry: dict[str, Any] = field(default_factory=dict)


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
    shell: str = "sh"
    gives: list[str] = field(default_factory=lambda: ["brief", "capture"])
    follows: list[dict[str, Any]] = field(default_factory=list)
    manifest: dict[str, Any] = field(default_factory=dict)
    windows_shell: str = "powershell"
    approvals_at: list[str] = field(default_factory=list)
    project_file: str | list[str] = ""
    project_at: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class HookScripts:
    folder: Location
    agent: str
    events: list[Event]


@dataclass(frozen=True)
class Script:
    file: Location
    source: str
    agent: str = "opencode"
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
    hook_scripts: HookScripts | None = None
    next_step: str = ""
    reviews_hooks: bool = False  # Whether `next_step` is also due for each new hook.
    run_for_real: bool = False

    @property
    def memory(self) -> list[str]:
        """What happens without the model asking: the brief, capture, both or neither."""
        if self.hooks:
            return self.hooks.gives
        return ["brief", "capture"] if self.script or self.hook_scripts else []

    loads: list[str] = field(default_factory=list)  # Clients whose project entries it also loads.
    root: Path | None = None  # The repository, after `for_project`.

    @property
    def automatic_memory(self) -> bool:
        return bool(self.memory)

    def is_installed(self) -> bool:
        folders = (Path("/Applications"), Path.home() / "Applications")
        signs = locations.candidates(self.detect.paths)
        signs += [folder / app for folder in folders for app in self.detect.apps]
        if any(map(shutil.which, self.detect.commands)) or any(map(Path.exists, signs)):
            return True
        # A folder counts only if it holds something that connecting could not have made.
        files = [part.file for part in (self.server, self.hooks, self.script) if part]
        ours = {path for file in files for path in locations.candidates(file)}
        ours |= {parent for path in ours for parent in path.parents}
        inside = (
            p for folder in locations.candidates(self.detect.folders) for p in folder.rglob("*")
        )
        return any(path not in ours for path in inside)

    def for_project(self, root: Path) -> "Host | None":
        """The same client, pointed at a repository's own files. None if it reads no such file."""
        server = _in_project(self.server, root)
        if not server:
            return None
        hooks = self.hooks and _in_project(self.hooks, root)
        return replace(
            self,
            server=server,
            hooks=hooks and _followed(replace(hooks, approvals_at=[])),  # Those are per user.
            script=self.script and _in_project(self.script, root),
            plugin=None,
            hook_scripts=None,
            root=root,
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
    if entry := getattr(section, "project_entry", None):
        changes["entry"] = entry
    return replace(section, **changes)


def _followed(hooks: Hooks) -> Hooks:
    """The hooks, moved to where the user keeps theirs: a new file would shadow that place."""
    for place in hooks.follows:
        usual = locations.choose(hooks.file)
        file = usual.with_name(place["file"])
        if file != usual and usual.exists():
            continue
        try:
            is_used = read_document(file).get((place["at"][0],)) is not None
        except FileNotFoundError:
            continue
        except (OSError, KemoryError):
            is_used = True  # Connecting then refuses that file, and says why.
        if is_used:
            return replace(hooks, file=(file,), at=place["at"])
    return hooks


_SECTIONS = {
    "server": Server,
    "detect": Detect,
    "hooks": Hooks,
    "hook_scripts": HookScripts,
    "script": Script,
    "plugin": Plugin,
}


def load() -> dict[str, Host]:
    """Every host that exists on this system, by id."""
    hosts, _ = _current()
    return {
        id: replace(host, hooks=host.hooks and _followed(host.hooks))
        for id, host in hosts.items()
        if locations.candidates(host.server.file)
    }


def problems() -> list[str]:
    """Why each of the user's host files that is being skipped cannot be used."""
    return _current()[1]


def shipped() -> dict[str, Host]:
    """Our own hosts, without the user's files."""
    return _read(paths.shipped("hosts"), ())[0]


def _current() -> tuple[dict[str, Host], list[str]]:
    return _read(paths.shipped("hosts"), tuple(sorted(Path(paths.state("hosts")).glob("*.toml"))))


@cache
def _read(folder: str, user_files: tuple[Path, ...]) -> tuple[dict[str, Host], list[str]]:
    files = sorted(Path(folder).glob("*.toml"), key=lambda file: file.stem)
    tables = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}
    hosts = {id: _build(id, tables) for id in tables}
    skipped = []
    for file in user_files:
        id = file.stem.lower()
        try:
            table = _merged(tables.get(id, {}), reading.toml_table(file))
            hosts[id] = _checked(_build(id, tables | {id: table}))
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
            skipped.append(
                f"{file} is skipped: {cause.replace('.__init__()', '')}. Fix or delete it."
            )
            print(f"Warning: {skipped[-1]}", file=sys.stderr)
    return hosts, skipped


def _merged(shipped: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The user's keys replace ours one by one, also within a section."""
    shared = (
        key for key in own if isinstance(own[key], dict) and isinstance(shipped.get(key), dict)
    )
    return shipped | own | {key: shipped[key] | own[key] for key in shared}


def _checked(host: Host) -> Host:
    if not (isinstance(host.name, str) and host.name.strip()):
        raise ValueError('name must be text, as in name = "Example"')
    server, hooks, detect = host.server, host.hooks, host.detect
    for words in (server.at, detect.commands, detect.apps, hooks.at if hooks else []):
        if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
            raise ValueError(f"{words!r} must be a list of strings")
    slots = templates.slots(server.entry).keys()
    if not ("argv" in slots or {"program", "arguments"} <= slots):
        raise ValueError('server.entry needs "{argv}", or "{program}" and "{arguments}"')
    templates.fill(server.entry, dict.fromkeys(("argv", "program", "arguments", "name")))
    if hooks:
        if "command" not in templates.slots(hooks.handler):
            raise ValueError('hooks.handler needs "{command}"')
        if not {hooks.shell, hooks.windows_shell} <= {"sh", "powershell", "none"}:
            raise ValueError("a shell is sh, powershell or none")
        known = dict.fromkeys(("command", "event", "kind", "handler"))
        templates.fill([hooks.at, hooks.handler, hooks.group], known)
        locations.choose(hooks.file)
    for location in (server.file, detect.paths, detect.folders):
        locations.candidates(location)
    return host


def for_file(path: Path) -> Host:
    """A host for the config file of a client that we do not know, shaped as its servers are."""
    path = path.expanduser().absolute()
    document = read_document(path)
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
    for section in table.keys() & {"hooks", "hook_scripts"}:
        events = [
            Event(kind, event) if isinstance(event, str) else Event(kind, **event)
            for kind, listed in table[section]["events"].items()
            for event in listed
        ]
        table[section] = table[section] | {"events": events}
    sections = {name: build(**table[name]) for name, build in _SECTIONS.items() if name in table}
    return Host(id, **(table | sections))
