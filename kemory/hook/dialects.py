"""How each client wants a hook to hand text to its model. No one form suits two families."""

from kemory import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from kemory.hook.event import Event


def _nested(context: str, event: Event) -> object:
    name = "SessionStart" if event.kind == "session-start" else event.name or "UserPromptSubmit"
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}


def _copilot(context: str, event: Event) -> object:
    """Copilot CLI reads only the flat key. VS Code, which names the event, reads the nested one."""
    flat = {"additionalContext": context}
    if not event.name:
        return flat
    return flat | {"hookSpecificOutput": {"hookEventName": event.name, **flat}}


def _plain(context: str, event: Event) -> object:
    return context


def _under(key: str) -> Callable[[str, Event], object]:
    return lambda context, event: {key: context}


def _antigravity(context: str, event: Event) -> object:
    return {"injectSteps": [{"systemMessage": {"systemMessage": context}}]}


def _vibe(context: str, event: Event) -> object:
    return {"hook_specific_output": {"additional_context": context}}


class Dialect:
    """`hears_…`: whether a hook's output reaches the model at that moment.

    `captures_at_prompt`: prompts come from the payload, as it has no transcript that we read.
    `asks_once`: our own plugin calls the hook, so that no call is a double.
    """

    def __init__(
        self,
        reply: Callable[[str, Event], object] = _plain,
        *,
        hears_start: bool = True,
        hears_prompt: bool = True,
        captures_at_prompt: bool = False,
        asks_once: bool = False,
    ) -> None:
        self.reply = reply
        self.hears_start = hears_start
        self.hears_prompt = hears_prompt
        self.captures_at_prompt = captures_at_prompt
        self.asks_once = asks_once


_CAPTURE_ONLY = Dialect(hears_start=False, hears_prompt=False, captures_at_prompt=True)

DIALECTS = {
    "antigravity": Dialect(_antigravity, hears_prompt=False),
    "augment": Dialect(_nested, hears_prompt=False, captures_at_prompt=True),
    "claude-code": Dialect(_nested),
    "cline": Dialect(_under("contextModification"), captures_at_prompt=True),
    "codex": Dialect(_nested),
    "copilot": Dialect(_copilot),
    "cursor": Dialect(_under("additional_context"), hears_prompt=False),
    "devin": Dialect(_copilot),
    "droid": Dialect(_nested),
    "gemini-cli": Dialect(_nested),
    "goose": _CAPTURE_ONLY,
    "grok": _CAPTURE_ONLY,
    "hermes": Dialect(_under("context"), hears_start=False, captures_at_prompt=True),
    "kilo": Dialect(asks_once=True),
    "kimi": Dialect(hears_start=False, captures_at_prompt=True),
    "kiro": Dialect(captures_at_prompt=True),
    "opencode": Dialect(asks_once=True),
    # Some versions drop what the start hook prints, while all take the prompt hook's.
    "qwen": Dialect(_nested, hears_start=False, captures_at_prompt=True),
    "text": Dialect(asks_once=True),
    "vibe": Dialect(_vibe, captures_at_prompt=True),
    "windsurf": _CAPTURE_ONLY,
}


def give_context(context: str, event: Event) -> str:
    """What to print. JSON is kept to ASCII, which survives any Windows code page."""
    reply = event.dialect.reply(context, event)
    return (reply if isinstance(reply, str) else quick_json.dumps(reply)) + "\n"
