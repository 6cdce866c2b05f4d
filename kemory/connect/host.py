"""One client. The fields are the keys of its file in `hosts/`; docs/clients.md explains them."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kemory.connect import locations
from kemory.connect.locations import Location
from kemory.editing.document import read_document
from kemory.errors import KemoryError

MEMORY_KINDS = ("session-start", "prompt", "capture")
KINDS = (*MEMORY_KINDS, "failure", "guard")  # The subcommands of `kemory hook`.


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
    loads: list[str] = field(default_factory=list)  # Clients whose project entries it also loads.
    root: Path | None = None  # The repository, after `for_project`.

    @property
    def memory(self) -> list[str]:
        """What happens without the model asking: the brief, capture, both or neither."""
        if self.hooks:
            return self.hooks.gives
        return ["brief", "capture"] if self.script or self.hook_scripts else []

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

    def for_project(self, root: Path) -> Host | None:
        """The same client, pointed at a repository's own files. None if it reads no such file."""
        server = _in_project(self.server, root)
        if not server:
            return None
        hooks = self.hooks and _in_project(self.hooks, root)
        return replace(
            self,
            server=server,
            hooks=hooks and followed(replace(hooks, approvals_at=[])),  # Those are per user.
            script=self.script and _in_project(self.script, root),
            plugin=None,
            hook_scripts=None,
            root=root,
        )


def _in_project[Section: (Server, Hooks, Script)](section: Section, root: Path) -> Section | None:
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


def followed(hooks: Hooks) -> Hooks:
    """The hooks, moved to where the user keeps theirs: a new file would shadow that place."""
    for place in hooks.follows:
        usual = locations.choose(hooks.file)
        file = usual.with_name(place["file"])
        if file != usual and usual.exists():
            continue
        try:
            is_used = read_document(file).get((place["at"][0],)) is not None
        except OSError, KemoryError:
            is_used = True  # Connecting then refuses that file, and says why.
        if is_used:
            return replace(hooks, file=(file,), at=place["at"])
    return hooks
