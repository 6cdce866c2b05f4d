"""What a remote vault's tools may do, and keeping secrets out of what they are sent."""

from kemory import redaction, text
from kemory.errors import UsageError
from kemory.vault.drafts import each_text
from kemory.vault.interface import Json

NOTE = {"type": "text", "text": "kemory redacted secrets or private text before sending this."}

# For vaults that do not annotate their tools.
_READING = {
    *("ask", "check_access", "find_similar", "get_compressed", "get_context", "get_history"),
    *("get_namespace_summary", "get_profile", "get_raw", "get_session_context"),
    *("get_user_context", "list_namespaces", "list_projects", "list_skills", "plan_usage"),
    *("recall", "recall_memory", "rehydrate_session_sources", "whoami"),
}
_ADDING = {"capture_session", "memory", "rate_memory", "store_memory", "store_skill"}


def may_write(tool: Json) -> bool:
    return _hint(tool, "readOnlyHint", _short_name(tool) in _READING) is not True


def may_remove(tool: Json) -> bool:
    return _hint(tool, "destructiveHint", _short_name(tool) not in _ADDING) is not False


def screen(arguments: Json, *, writes: bool = True) -> tuple[Json, bool]:
    """Arguments that are safe to send, and whether anything was withheld."""
    try:
        given = each_text(text.well_formed, arguments)
        if writes:
            safe = redaction.redact_data(each_text(redaction.strip_private, given))
        else:  # Not by an argument's name, or a `page_token` would be withheld.
            safe = each_text(redaction.redact, given)
    except RecursionError:
        raise UsageError("The arguments are nested too deeply, so nothing was sent.") from None
    if str(given.get("content", "")).strip() and not str(safe.get("content")).strip():
        raise UsageError("All of the text is inside <private> tags, so nothing was stored.")
    return safe, safe != given


def _hint(tool: Json, name: str, default: bool) -> object:
    return (tool.get("annotations") or {}).get(name, default)


def _short_name(tool: Json) -> str:
    return str(tool["name"]).removeprefix("kemory_")
