"""Making what someone wants stored fit to store: within the limits, and without secrets."""

from kemory import clock, quick_json, text
from kemory.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from kemory.vault.interface import Draft, Json

MAX_CONTENT = 100_000
MAX_METADATA = 100_000
MAX_METADATA_DEPTH = 20
MIN_TTL, MAX_TTL = 60, 31_536_000
_MAX_LENGTHS = {"content": MAX_CONTENT, "namespace": 100, "session_id": 200, "team_id": 200}
_CHOICES = {  # As in `interface.py`, which is too slow an import for hooks.
    "content_type": (
        "text",
        "fact",
        "preference",
        "skill",
        "structured",
        "conversation",
        "embedding",
    ),
    "visibility": ("agent-private", "user-private", "team", "org-public"),
}


def prepare(fields: Json, *, redact: bool = True) -> tuple[Draft, bool]:
    """A draft of the fields that are not None, and whether anything was withheld from it."""
    from kemory import redaction

    try:
        given: Json = {
            name: each_text(text.well_formed, value, MAX_METADATA_DEPTH)
            for name, value in fields.items()
            if value is not None
        }
    except RecursionError:
        raise UsageError(f"The metadata is nested more than {MAX_METADATA_DEPTH} deep.") from None
    for name, limit in _MAX_LENGTHS.items():
        if name in given:
            given[name] = checked_text(name, given[name], limit)
    _check(given)
    if "occurred_at" in given:
        given["occurred_at"] = clock.parse(given["occurred_at"])

    safe = each_text(redaction.strip_private, given)
    if "content" in safe:
        safe["content"] = safe["content"].strip()
        if not safe["content"]:
            raise UsageError("All of the text is inside <private> tags, so nothing was stored.")
    if redact:
        for name in safe.keys() & {"content", "metadata", "namespace", "session_id"}:
            safe[name] = redaction.redact_data(safe[name])
    return safe, safe != given


def in_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise UsageError(f"{name} must be from {lowest:,} to {highest:,}, not {value:,}.")


def checked_text(name: str, value: object, limit: int, *, needed: bool = True) -> str:
    if not isinstance(value, str):
        raise UsageError(f"The {name} must be text.")
    if needed and not value.strip():
        raise UsageError(f"The {name} is empty.")
    if len(value) > limit:
        raise UsageError(f"The {name} is longer than the limit of {limit:,} characters.")
    return value.strip()


def each_text(change: Callable[[str], str], value: Any, levels: int = 200) -> Any:
    """JSON with every key and string changed. Raises RecursionError if it nests any deeper."""
    if levels < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {change(key): each_text(change, item, levels - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(change, item, levels - 1) for item in value]
    return change(value) if isinstance(value, str) else value


def _check(fields: Json) -> None:
    for name, choices in _CHOICES.items():
        if fields.get(name, choices[0]) not in choices:
            raise UsageError(f"The {name} must be one of: {', '.join(choices)}.")
    if fields.get("visibility") == "team" and "team_id" not in fields:
        raise UsageError("Visibility `team` needs a team: pass --team.")
    if fields.get("ttl_seconds"):
        in_range("The time to live, in seconds,", fields["ttl_seconds"], MIN_TTL, MAX_TTL)
    metadata = fields.get("metadata", {})
    if metadata == {}:
        return
    if not isinstance(metadata, dict):
        raise UsageError("The metadata must be an object.")
    tags = metadata.get("tags", [])
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise UsageError("metadata.tags must be a list of strings.")
    try:
        checked_text("metadata", quick_json.dumps(metadata, allow_nan=False), MAX_METADATA)
    except ValueError:
        raise UsageError("The metadata holds NaN or Infinity, which JSON cannot.") from None
