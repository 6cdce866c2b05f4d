"""Making a file's row a record: every value checked, and no secret left in any."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from json import JSONEncoder, loads
from typing import Any

from kemory import clock, redaction
from kemory.errors import UsageError
from kemory.project import Project, key_for_name
from kemory.vault import drafts, entry_input, naming, records
from kemory.vault.interface import Draft, Json
from kemory.vault.remote_import import CARRIED

_LABELS = ("namespace", "content_type", "visibility", "team_id", "session_id")
_TIMES = ("occurred_at", "created_at", "updated_at", "expires_at")
_COUNTS = ("rated_up", "rated_down", "version", "ttl_seconds")
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_SHAPES: dict[str, tuple[Callable[[str], object], str]] = {
    "memory_id": (naming.is_whole_id, "a UUID"),
    "superseded_by": (naming.is_whole_id, "a UUID"),
    "kind": (_WORD.fullmatch, "one short word"),
    "event_type": (_WORD.fullmatch, "one short word"),
    "status": (
        re.compile("active|expired|superseded|forgotten").fullmatch,
        "active, expired, superseded or forgotten",
    ),
}
_KNOWN = {*_LABELS, *_TIMES, *_COUNTS, *_SHAPES} | {
    *("content", "metadata", "tags", "project", "pinned", "source_agent_id", "history"),
    *("state", "topic"),
}
_PROJECT_KEYS = ("git:", "path:", "pin:", "name:")
_MAX_COUNT = 2**31 - 1
_MAX_NAME = 4096
_ENCODER = JSONEncoder(default=float)  # The parser gives fractions as Decimal.


class Checker:
    """Checks the rows of one file, in order."""

    def __init__(self, project: Project, author: str, namespace: str | None, redact: bool) -> None:
        self.ignored_fields: set[str] = set()
        self._project = project
        self._author = author
        self._namespace = namespace
        self._redact = redact
        self._now = clock.now()
        self._seen: Counter[str] = Counter()
        # Most rows repeat their labels and times, and checking them costs as much as the text.
        self._labels = lru_cache(4096)(self._safe_labels)
        self._metadata = lru_cache(4096)(lambda source: self._prepare({"metadata": loads(source)}))
        self._name = lru_cache(4096)(self._safe_name)

    def record(self, row: object) -> tuple[Json | None, bool]:
        """The record, or None if all of it is private, and whether anything was withheld."""
        given = self._given(row)
        content = given["content"]
        if isinstance(content, str) and content.strip() and _is_all_private(content):
            return None, True
        labels, hid_a_label = self._labels(*(_label(name, given.get(name)) for name in _LABELS))
        text, hid_text = self._prepare({"content": content})
        metadata, hid_metadata = self._metadata(_dumps(_with_tags(given)))
        record: Json = {
            "kind": records.MEMORY,
            "status": "active",
            "content_type": "text",
            "visibility": "user-private",
            "version": 1,
            "rated_up": 0,
            "rated_down": 0,
            **metadata,
            **labels,
            **text,
            **{name: _value(name, given[name]) for name in given.keys() & _CHECKS},
        }
        author = given.get("source_agent_id", self._author)
        record["author"] = self._name(_text("source_agent_id", author))
        record["history"] = [self._event(event) for event in _list(given.get("history", []))]
        self._file(record, given)
        if record["kind"] in records.ENTRY_KINDS:
            record |= {"state": "", "topic": ""} | entry_input.labels(given)
        # Our client derives ids before a server gets the rows, and says so.
        record["id_is_derived"] = "memory_id" not in record or given.get("id_is_derived") is True
        record["id"] = record.pop("memory_id", None) or self._derive_id(record, given)
        self._date(record)
        return record, hid_text or hid_a_label or hid_metadata

    def _given(self, row: object) -> Json:
        if not isinstance(row, dict):
            raise UsageError('A row must be an object, such as {"content": "We use pnpm."}.')
        if "content" not in row:
            row = {name.strip().lower(): value for name, value in row.items()}
        if row.get("content") is None:
            raise UsageError('It has no "content".')
        if "memory_id" not in row:  # An export's other fields are its server's bookkeeping.
            self.ignored_fields |= row.keys() - _KNOWN
        metadata = row.get("metadata")
        if isinstance(metadata, dict) and isinstance(metadata.get(CARRIED), dict):
            row |= {k: v for k, v in metadata.pop(CARRIED).items() if k != "content"}
        return {k: v for k, v in row.items() if v is not None and (v != "" or k == "content")}

    def _prepare(self, fields: Json) -> tuple[Draft, bool]:
        return drafts.prepare(fields, redact=self._redact)

    def _safe_labels(self, *values: str | None) -> tuple[Draft, bool]:
        return self._prepare(dict(zip(_LABELS, values, strict=False)))

    def _safe_name(self, name: str) -> str:
        return self._prepare({"content": name})[0]["content"]

    def _file(self, record: Json, given: Json) -> None:
        """Choose its namespace and project."""
        project = given.get("project")
        if record["metadata"].get("capture") == "auto" and "kind" not in given:
            record["kind"] = records.PROMPTS  # As a remote vault holds them.
            project = project or record["metadata"].get("project")
        if project:
            project = self._name(_text("project", project))
        if "namespace" not in record:
            is_a_name = project and not project.startswith(_PROJECT_KEYS)
            named = f"project:{project}" if is_a_name else self._namespace
            personal = naming.personal_namespace({"content_type": record["content_type"]})
            namespace = named or self._project.namespace or personal
            record |= self._labels(namespace)[0]
        if project:
            record["project"] = (
                project if project.startswith(_PROJECT_KEYS) else key_for_name(project)
            )
        elif record["namespace"].lower().startswith("project:"):
            record["project"] = records.project_for(record["namespace"], self._project)
        else:
            record["project"] = records.PERSONAL

    def _derive_id(self, record: Json, given: Json) -> str:
        """The same each time, so that a row is known again even once edited or forgotten."""
        names = ("kind", "namespace", "content", "metadata", "session_id", *_TIMES[:2])
        is_placed = "project" in given or not ("namespace" in given or self._namespace)
        what = [*map(record.get, names), is_placed and record["project"]]
        key = records.derived_id(_dumps(what))
        if "session_id" in record:  # A conversation may say the same thing twice.
            self._seen[key] += 1
            if self._seen[key] > 1:
                return records.derived_id(f"{key} {self._seen[key]}")
        return key

    def _date(self, record: Json) -> None:
        record["is_dated"] = "created_at" in record
        record.setdefault("updated_at", record.setdefault("created_at", self._now))
        if record.get("ttl_seconds"):
            drafts.in_range("ttl_seconds", record["ttl_seconds"], drafts.MIN_TTL, drafts.MAX_TTL)
            start = datetime.fromisoformat(min(record["created_at"], self._now))
            end = start + timedelta(seconds=record["ttl_seconds"])
            record.setdefault("expires_at", clock.parse(end.isoformat()))
        else:
            record["ttl_seconds"] = drafts.MIN_TTL if "expires_at" in record else None
        if record["status"] == "expired":
            record["status"] = "active"
            record["expires_at"] = min(record.get("expires_at", self._now), self._now)

    def _event(self, event: object) -> Json:
        if not isinstance(event, dict):
            raise UsageError("The history must be a list of objects.")
        safe = {name: _value(name, event.get(name)) for name in ("created_at", "event_type")}
        safe["actor_id"] = self._name(_text("actor_id", event.get("actor_id") or self._author))
        for name in ("reason", "previous_content"):
            said = _text(name, event.get(name) or " ", drafts.MAX_CONTENT)
            safe[name] = None if _is_all_private(said) else self._safe_name(said)
        return safe


_CHECKS = {*_TIMES, *_COUNTS, *_SHAPES, "pinned"} - {"event_type"}


def _value(name: str, value: Any) -> Any:
    if name in _TIMES:
        if not isinstance(value, str) or len(value) > 40:
            raise UsageError(f"The {name} must be an ISO 8601 time, such as 2027-01-31T09:30Z.")
        return _time(value)
    if name in _COUNTS:
        if type(value) is not int or not 0 <= value <= _MAX_COUNT:
            raise UsageError(f"The {name} must be a whole number from 0 to {_MAX_COUNT:,}.")
        return value
    if name == "pinned":
        if not isinstance(value, bool):
            raise UsageError("pinned must be true or false.")
        return value
    fits, wanted = _SHAPES[name]
    if not isinstance(value, str) or not fits(value.lower()):
        raise UsageError(f"The {name} must be {wanted}.")
    return value.lower()


_time = lru_cache(4096)(clock.parse)


def _label(name: str, value: object) -> str | None:
    if name == "session_id" and type(value) is int:
        return str(value)
    if value is None or isinstance(value, str):
        return value
    raise UsageError(f"The {name} must be text.")


def _with_tags(given: Json) -> Any:
    metadata, tags = given.get("metadata", {}), given.get("tags")
    if tags and isinstance(metadata, dict):
        if isinstance(tags, str):
            tags = [tag.strip() for tag in tags.split(",") if tag.strip()]
        known = _list(metadata.get("tags", []), "metadata.tags")
        metadata = metadata | {"tags": known + [t for t in _list(tags, "tags") if t not in known]}
    return metadata


def _dumps(value: object) -> str:
    try:
        return _ENCODER.encode(value)
    except RecursionError:
        raise UsageError(f"It is nested more than {drafts.MAX_METADATA_DEPTH} deep.") from None


def _text(name: str, value: object, limit: int = _MAX_NAME) -> str:
    if not isinstance(value, str) or len(value) > limit:
        raise UsageError(f"The {name} must be text of at most {limit:,} characters.")
    return value


def _list(value: object, name: str = "history") -> list[Any]:
    if not isinstance(value, list):
        raise UsageError(f"The {name} must be a list.")
    return value


def _is_all_private(content: str) -> bool:
    return not redaction.strip_private(content).strip()
