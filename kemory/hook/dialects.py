"""How each client wants a hook to hand text to its model. No one form suits two families."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from kemory.hook.event import Event


def _nested(context: str, event: Event) -> object:
    name = event.name if event.starts_a_turn else "SessionStart"
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}


def _copilot(context: str, event: Event) -> object:
    """Copilot CLI reads only the flat key. VS Code, which names the event, reads the nested one."""
    flat = {"additionalContext": context}
    if not event.name:
        return flat
    return flat | {"hookSpecificOutput": {"hookEventName": event.name, **flat}}


def _cursor(context: str, event: Event) -> object:
    return {"additional_context": context}


def _plain(context: str, event: Event) -> object:
    return context


DIALECTS: dict[str, Callable[[str, Event], object]] = {
    "claude-code": _nested,
    "codex": _nested,
    "gemini-cli": _nested,
    "copilot": _copilot,
    "cursor": _cursor,
    "droid": _plain,
    "grok": _plain,
    "opencode": _plain,
    "text": _plain,
}


def give_context(context: str, event: Event) -> str:
    """What to print. JSON is kept to ASCII, which survives any Windows code page."""
    reply = DIALECTS[event.agent](context, event)
    return (reply if isinstance(reply, str) else json.dumps(reply)) + "\n"
