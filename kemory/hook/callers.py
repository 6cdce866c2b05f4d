"""Who really started a hook: several clients also run the hook files of others."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json

_BORROWED = ("claude-code", "cursor")  # Whose hook files other clients run.


def identify(named: str, payload: Json) -> str:
    """The payload goes first: a client started from inside another inherits its variables."""
    if named not in _BORROWED:
        return named
    transcript = str(payload.get("transcript_path") or "")
    if "cursor_version" in payload:
        return "cursor"
    if str(payload.get("hookEventName")).islower():  # As in `session_start`.
        return "grok"
    if named == "cursor":
        return named
    if "copilot-chat" in transcript or transcript.endswith("events.jsonl"):
        return "copilot"
    if transcript and "timestamp" not in payload:
        return named
    if "GROK_HOOK_EVENT" in os.environ and "hook_event_name" not in payload:
        return "grok"
    if "timestamp" in payload and "COPILOT_CLI" in os.environ:
        return "copilot"
    if "DEVIN_PROJECT_DIR" in os.environ:
        return "devin"
    return "copilot" if "timestamp" in payload and "session_id" in payload else named
