"""Checking and redacting what is asked of `Entries`, on the client and again on a server."""

from kemory import text
from kemory.errors import UsageError
from kemory.vault import drafts, naming, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kemory.vault.interface import Draft, EntryQuery, Json, Write

MAX_WRITES = MAX_CHOICES = 1000
MAX_READ = 100_000
MAX_TOPIC = 1000
_MAX_NUMBER = 2**53
_STATE_LETTERS = "abcdefghijklmnopqrstuvwxyz_-"
_DRAFT = {"content": str, "metadata": dict, "visibility": str, "team_id": str, "ttl_seconds": int}
_EITHER = _DRAFT | {"state": str, "topic": str, "quiet": bool}
_ADD = _EITHER | {"kind": str, "new_id": str, "unique": bool, "personal": bool}
_CHANGE = _EITHER | {"id": str, "if_version": int}
_LISTS = ("kinds", "ids", "states", "topics")
_NUMBERS = {"after": _MAX_NUMBER, "limit": MAX_READ, "offset": _MAX_NUMBER}
_QUERY = dict.fromkeys(_LISTS, list) | dict.fromkeys(_NUMBERS, int) | {"order": str}


def writes(given: list[Write]) -> list[Write]:
    if len(given) > MAX_WRITES:
        raise UsageError(f"At most {MAX_WRITES:,} entries can be written at once.")
    return [_write(one) for one in given]


def query(given: EntryQuery) -> EntryQuery:
    fields = _typed(given, _QUERY)
    for name in fields.keys() & _LISTS:
        if len(fields[name]) > MAX_CHOICES or not all(isinstance(v, str) for v in fields[name]):
            raise UsageError(f"The {name} must be at most {MAX_CHOICES:,} texts.")
        fields[name] = list(map(text.well_formed, fields[name]))
    for kind in fields.get("kinds") or [""]:
        _check_kind(kind)
    for name in fields.keys() & _NUMBERS:
        drafts.in_range(f"The {name}", fields[name], 0, _NUMBERS[name])
    if fields.get("order", "newest") not in ("newest", "oldest", "topic"):
        raise UsageError("The order must be newest, oldest or topic.")
    if "ids" in fields:
        fields["ids"] = list(map(naming.id_prefix, fields["ids"]))
    checked: EntryQuery = fields
    return checked


def draft(write: Write) -> Draft:
    """The fields that an entry has in common with a memory."""
    fields: Any = {name: value for name, value in write.items() if name in _DRAFT}
    common: Draft = fields
    return common


def labels(fields: Json) -> Json:
    """The `state` and `topic` among these fields, fit to store."""
    found: Json = {name: fields[name] for name in ("state", "topic") if name in fields}
    state, topic = found.get("state", ""), found.get("topic", "")
    if not isinstance(state, str) or len(state) > 30 or state.strip(_STATE_LETTERS):
        raise UsageError("The state must be a short word in lower case.")
    if not isinstance(topic, str) or len(topic) > MAX_TOPIC:
        raise UsageError(f"The topic must be text of at most {MAX_TOPIC:,} characters.")
    if topic:
        from kemory import redaction

        found["topic"] = redaction.redact_data(redaction.strip_private(text.well_formed(topic)))
    return found


def _write(given: Write) -> Write:
    is_change = isinstance(given, dict) and given.get("id") is not None
    fields = _typed(given, _CHANGE if is_change else _ADD)
    if is_change:
        fields["id"] = naming.id_prefix(fields["id"])
    else:
        _check_kind(fields.get("kind", ""))
        fields.setdefault("content", "")
        if "new_id" in fields and not naming.is_whole_id(fields["new_id"]):
            raise UsageError("A new entry's id must be a UUID in lower case.")
    safe, _ = drafts.prepare(dict(draft(fields)))
    checked: Write = fields | safe | labels(fields)
    return checked


def _check_kind(kind: str) -> None:
    if kind not in records.ENTRY_KINDS:
        raise UsageError(f"The kind must be one of: {', '.join(records.ENTRY_KINDS)}.")


def _typed(given: object, types: Json) -> Any:
    """The fields that are not None."""
    if not isinstance(given, dict):
        raise UsageError("An entry, or a query for entries, must be an object.")
    fields = {name: value for name, value in given.items() if value is not None}
    for name, value in fields.items():
        if name not in types:
            raise UsageError(f"There is no {name!r} here. Use: {', '.join(types)}.")
        if type(value) is not types[name]:
            raise UsageError(f"The {name} must be of type {types[name].__name__}.")
    return fields
