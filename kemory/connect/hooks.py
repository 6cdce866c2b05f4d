"""Our handlers in a client's hook file.

They are appended or changed in place, never moved: Codex approves hooks by position.
"""

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from kemory.connect import commands, locations, templates
from kemory.connect.commands import ON_PATH, Invocation
from kemory.connect.host import MEMORY_KINDS, Event, Hooks
from kemory.editing.base import lookup
from kemory.editing.document import Document, KeyPath
from kemory.toolsets import catalog
from kemory.toolsets.rules import verified


@dataclass(frozen=True)
class Found:
    kind: str
    at: KeyPath  # Of the handler.
    line: str


def extra_kinds() -> list[str]:
    """The hooks that run on tool calls, and so are installed only while they have work."""
    kinds = ["failure"] if "journal" in catalog.enabled() else []
    return [*kinds, "guard"] if verified.exist() else kinds


def wanted_kinds(invocation: Invocation) -> list[str]:
    """A repository's files are shared, so they do not follow one person's choices."""
    return [*MEMORY_KINDS, *([] if invocation.launcher == ON_PATH else extra_kinds())]


def find(hooks: Hooks, document: Document, env: str | None = None) -> list[Found]:
    root = _root(hooks)
    slot = templates.slots(hooks.handler)["command"]
    return [
        Found(call.words[1], path[: -len(slot)], text)
        for path, text in templates.strings(document.get(root), root)
        if path[-len(slot) :] == slot and (call := commands.hook_call(text)) and call.serves(env)
    ]


def put(hooks: Hooks, invocation: Invocation, document: Document) -> None:
    """Leave one handler on each event of the wanted kinds, and no other handler of ours."""
    kinds = wanted_kinds(invocation)
    for key, value in hooks.header.items():
        if document.get((key,)) is None:
            document.set((key,), value)
    unclaimed = find(hooks, document)
    slot = templates.slots(hooks.handler)["command"]
    for event in (event for event in hooks.events if event.kind in kinds):
        values = _values(hooks, event, invocation)
        at = tuple(templates.fill(hooks.at, values))
        present = [
            old
            for old in unclaimed
            if old.at[: len(at)] == at and _is_on(hooks, event, old, document)
        ]
        if not present:
            document.append(at, _render(hooks, event, values))
            continue
        unclaimed.remove(present[0])
        document.set((*present[0].at, *slot), values["command"])
    _drop(hooks, document, unclaimed)


def remove(hooks: Hooks, env: str | None, document: Document) -> None:
    _drop(hooks, document, find(hooks, document, env))


def _root(hooks: Hooks) -> KeyPath:
    return tuple(takewhile(lambda key: "{" not in key, hooks.at))


def _is_on(hooks: Hooks, event: Event, found: Found, document: Document) -> bool:
    """In a flat list of hooks, only the handler itself says which event it is for."""
    slot = templates.slots(hooks.handler).get("event")
    is_named = not slot or lookup(document.get(found.at), slot) == event.name
    return found.kind == event.kind and is_named


def _bare(argv: list[str]) -> str:
    """A line with no operator. On Windows, in the quoting that cmd and sh read alike."""
    if locations.SYSTEM != "windows":
        return shlex.join(argv)
    words = (word.replace("\\", "/") for word in argv)
    return " ".join(word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"' for word in words)


def _values(hooks: Hooks, event: Event, invocation: Invocation) -> dict[str, Any]:
    shell = hooks.windows_shell if locations.SYSTEM == "windows" else hooks.shell
    words = [event.kind, "--agent", hooks.agent, *event.flags]
    if shell == "none":
        command = _bare([*invocation.prefix, "hook", *words])
    else:
        command = invocation.hook(shell, *words)
    return {"command": command, "event": event.name, "kind": event.kind}


def _render(hooks: Hooks, event: Event, values: dict[str, Any]) -> Any:
    handler = templates.fill(hooks.handler | event.handler, values)
    group = event.group | hooks.group
    return templates.fill(group, values | {"handler": handler}) if group else handler


def _drop(hooks: Hooks, document: Document, handlers: list[Found]) -> None:
    item_depth = len(hooks.at) + 1
    for handler in reversed(handlers):  # From the end, so that the other positions hold.
        in_group = len(handler.at) > item_depth
        shares_group = in_group and len(document.get(handler.at[:-1])) > 1
        document.remove(handler.at if shares_group else handler.at[:item_depth])
        document.prune(handler.at[: item_depth - 1])
