"""Secrets that a vault holds: finding them, and redacting them where they lie."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kemory import redaction
from kemory.errors import Forbidden
from kemory.redaction import kinds
from kemory.vault import records, scope
from kemory.vault.database import Database, Row
from kemory.vault.interface import Json

_HISTORY_TEXTS = ("previous_content", "reason")
_LABELS = ("namespace", "topic", "session_id")


def find(database: Database) -> list[Json]:
    """In all that the viewer sees, whatever its status, and in this machine's outbox."""
    found = []
    for row in _records(database):
        found += in_memory(records.as_memory(row))
    for row in _history(database):
        for name in _HISTORY_TEXTS:
            found += _in_part(row["id"], "history", row[name])
    for row in _outbox(database):
        found += _in_part(row["id"], "outbox", _texts_of(json.loads(row["body"])))
    return found


def in_memory(memory: Json) -> list[Json]:
    """Each has the `id`, `part`, `line`, `kind` and `confidence`, and none of the text."""
    status = memory.get("status") or "active"
    note = "" if status == "active" else f", {status}"
    return [
        leak
        for part in ("content", "metadata", *_LABELS)
        if memory.get(part) and (part not in _LABELS or _may_leak(str(memory[part])))
        for leak in _in_part(str(memory.get("memory_id")), part + note, memory.get(part))
    ]


def redact(database: Database, actor: str) -> int:
    """Redact what the viewer may erase, and return how many records that changed."""
    leaking = {leak["id"] for leak in find(database)}  # Slow, so done without the lock.
    changed = 0
    with database:
        for id in leaking:
            within = scope.visible(database).where("id = ?", id)
            for row in database.run(f"SELECT * FROM records WHERE {within.sql}", within.values):
                changed += _may_erase(database, row) and _redact_record(database, row, actor)
        for row in _outbox(database):
            if row["id"] in leaking:
                body = json.loads(row["body"])
                clean = json.dumps(body | redaction.redact_data(_texts_of(body)))
                database.run("UPDATE outbox SET body = ? WHERE id = ?", (clean, row["id"]))
                changed += 1
    return changed


def _redact_record(database: Database, row: Row, actor: str) -> bool:
    events = database.run("SELECT * FROM history WHERE record = ?", (row["seq"],))
    is_changed = False
    for event in events:
        texts = [event[name] for name in _HISTORY_TEXTS]
        if (clean := redaction.redact_data(texts)) != texts:
            sql = "UPDATE history SET previous_content = ?, reason = ? WHERE seq = ?"
            database.run(sql, (*clean, event["seq"]))
            is_changed = True
    memory = records.as_memory(row)
    values = records.columns(
        {
            "content": redaction.redact(memory["content"]),
            "metadata": redaction.redact_data(memory["metadata"]),
        }
    ) | {name: redaction.redact_data(row[name]) for name in _LABELS}
    if any(row[name] != value for name, value in values.items()):
        # Quietly, or the history would keep the text. The change re-indexes and drops the vector.
        values["version"] = row["version"] + 1
        records.change(database, row, values, "updated", actor, quiet=True)
        is_changed = True
    return is_changed


def _may_erase(database: Database, row: Row) -> bool:
    try:
        if database.viewer:
            database.viewer.require_changing(row)
            database.viewer.require_owning(row)
    except Forbidden:
        return False
    return True


@lru_cache(1024)  # Most records share their labels.
def _may_leak(label: str) -> bool:
    return bool(redaction.find_secrets(label))


def _in_part(id: str, part: str, value: Any) -> Iterator[Json]:
    where = {"id": id, "part": part}
    if isinstance(value, str):
        for line, secret in kinds.with_lines(value):
            yield where | {"line": line, "kind": secret.kind, "confidence": secret.confidence}
    elif value and redaction.redact_data(value) != value:
        told = {secret[2:] for secret in kinds.described(json.dumps(value, default=str))}
        for kind, confidence in sorted(told) or [("key or token", "medium")]:
            yield where | {"line": None, "kind": kind, "confidence": confidence}


def _texts_of(draft: Json) -> Json:
    return {name: draft[name] for name in ("content", "metadata") if name in draft}


def _records(database: Database) -> Iterator[Row]:
    within = scope.visible(database)
    return database.stream(f"SELECT * FROM records WHERE {within.sql} ORDER BY seq", within.values)


def _history(database: Database) -> Iterator[Row]:
    visible = scope.visible(database)
    within = scope.of_history(database).where(visible.sql, *visible.values)
    return database.stream(
        "SELECT records.id, history.previous_content, history.reason FROM history"
        f" JOIN records ON records.seq = record WHERE {within.sql} ORDER BY history.seq",
        within.values,
    )


def _outbox(database: Database) -> list[Row]:
    return [] if database.viewer else database.run("SELECT id, body FROM outbox ORDER BY seq")
