"""Finding the slips in a user's host file, before they reach a client's config."""

import re
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from kemory.connect import locations, templates
from kemory.connect.host import KINDS, Hooks, Host, Server, followed

_FULL_PATH = re.compile(r"[~/\\]|[$@]\{|[A-Za-z]:")


def check(host: Host) -> None:
    """Raises ValueError, or KeyError for a key or placeholder that is missing or unknown."""
    _check_types(host, "")
    if not host.name.strip():
        raise ValueError('name must be text, as in name = "Example"')
    _check_server(host.server)
    if host.hooks:
        _check_hooks(host.hooks)
    for event in (one for part in (host.hooks, host.hook_scripts) if part for one in part.events):
        if event.kind not in KINDS:
            raise ValueError(f"{event.kind!r} is no kind of hook; those are {', '.join(KINDS)}")
    written = [part.file for part in (host.server, host.hooks, host.script) if part]
    for _, path in templates.strings([*written, host.hook_scripts and host.hook_scripts.folder]):
        if not _FULL_PATH.match(path):
            raise ValueError(f"the path {path!r} must start with ~, / or ${{VARIABLE}}")


def _check_server(server: Server) -> None:
    slots = templates.slots(server.entry).keys()
    if not ("argv" in slots or {"program", "arguments"} <= slots):
        raise ValueError('server.entry needs "{argv}", or "{program}" and "{arguments}"')
    if server.listed and "name" not in slots:
        raise ValueError('a listed server.entry needs "{name}"')
    templates.fill(server.entry, dict.fromkeys(("argv", "program", "arguments", "name")))


def _check_hooks(hooks: Hooks) -> None:
    if "command" not in templates.slots(hooks.handler):
        raise ValueError('hooks.handler needs "{command}"')
    if not {hooks.shell, hooks.windows_shell} <= {"sh", "powershell", "none"}:
        raise ValueError("a shell is sh, powershell or none")
    shapes = [hooks.at, hooks.handler, hooks.group, [[e.handler, e.group] for e in hooks.events]]
    templates.fill(shapes, dict.fromkeys(("command", "event", "kind", "handler")))
    locations.choose(followed(hooks).file)


def _check_types(section: Any, where: str) -> None:
    for key, hint in get_type_hints(type(section)).items():
        value = getattr(section, key)
        if not _fits(value, hint):
            raise ValueError(f"{where}{key} cannot be {value!r}")
        for inner in filter(is_dataclass, value if isinstance(value, list) else [value]):
            _check_types(inner, f"{where}{key}.")


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is UnionType:
        return any(_fits(value, part) for part in parts)
    if kind in (list, dict) and isinstance(value, kind):
        return all(_fits(item, parts[-1]) for item in (value.values() if kind is dict else value))
    return kind is Any or isinstance(value, kind)
