"""Rows of the `records` table: where one is filed, writing it, and reading it as a Memory."""

import os
import zlib

from kemory import clock, quick_json
from kemory.errors import Forbidden
from kemory.project import key_for_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.database import Database, Row
    from kemory.vault.interface import Draft, Json, Memory

MEMORY, PROMPTS = "memory", "prompts"  # Kinds: something stored on purpose, or captured.
# The toolsets' kinds (`entries.py`). Recall and `ls` find the first, but not the others.
LISTED_KINDS = ("decision", "goal", "lesson", "component", "failure", "handoff")
UNLISTED_KINDS = ("rule", "task", "message", "agent")
ENTRY_KINDS = (*LISTED_KINDS, *UNLISTED_KINDS)
PERSONAL = ""  # The project of what holds everywhere.
SESSIONS_NAMESPACE = "user:sessions"
PREFERENCES_NAMESPACE = "user:preferences"
NOTES_NAMESPACE = "user:notes"
AUDIENCE_CHANGED = "visibility changed"  # The reason in its history.


def project_for(namespace: str, project: Project) -> str:
    """The project of a record that is filed under `namespace` from within `project`."""
    prefix, _, name = namespace.lower().partition(":")
    if namespace == SESSIONS_NAMESPACE:
        return project.key
    if prefix == "project" and name != project.name.lower():
        return key_for_name(name)
    if prefix in ("user", "team", "org") or not project.name:
        return PERSONAL
    return project.key


def checksum(content: str) -> int:
    """Narrows the search for an exact repeat; the text itself decides."""
    return zlib.crc32(content.encode())


def columns(draft: Draft) -> Json:
    """The columns that a draft's fields set."""
    plain = ("namespace", "content_type", "visibility", "team_id", "session_id", "occurred_at")
    values: Json = {key: value for key, value in draft.items() if key in plain}
    if "pinned" in draft:
        values["pinned"] = int(draft["pinned"])
    if "content" in draft:
        values |= {"content": draft["content"], "checksum": checksum(draft["content"])}
    if "metadata" in draft:
        values["metadata"] = quick_json.dumps(draft["metadata"], ensure_ascii=False)
    if "ttl_seconds" in draft:
        ttl = draft["ttl_seconds"] or None
        values |= {"ttl_seconds": ttl, "expires_at": ttl and clock.now(plus_seconds=ttl)}
    return values


def is_captured(draft: Draft) -> bool:
    """How a server knows a hook's prompts, from this CLI or the original."""
    return draft.get("metadata", {}).get("capture") == "auto"


def placing(database: Database, record: Json) -> Json:
    return database.viewer.placing(record) if database.viewer else {"audience": ""}


def insert(
    database: Database,
    draft: Draft,
    *,
    kind: str,
    project: str,
    author: str,
    more: Json | None = None,
) -> int:
    """Add a record, inside the caller's transaction, and return its `seq`."""
    from kemory.vault.search import index  # Most hooks add none.

    now = clock.now()
    values = {
        "id": new_id(),
        "kind": kind,
        "project": project,
        "author": author,
        "created_at": now,
        "updated_at": now,
        "content_type": "text",
        "visibility": "user-private",
        "metadata": "{}",
    } | columns(draft)
    values |= more or {}
    values |= placing(database, values) | {"owner": database.owner}
    seq: int = database.value(
        f"INSERT INTO records ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        " RETURNING seq",
        list(values.values()),
    )
    index.add(database, [values | {"seq": seq}])
    return seq


def change(
    database: Database,
    row: Row,
    values: Json,
    event: str,
    actor: str,
    reason: str | None = None,
    *,
    quiet: bool = False,
) -> None:
    """Update a record, inside the caller's transaction, keeping its history and index in step."""
    from kemory.vault.search import index

    now = clock.now()
    values = {"updated_at": now} | values
    if (viewer := database.viewer) and values.keys() & {"visibility", "team_id"}:
        values |= viewer.placing(dict(row) | values)
        if values["audience"] != row["audience"]:
            if row["owner"] != viewer.owner:
                raise Forbidden("Only its author can change who sees a memory.")
            was_one_keys = row["visibility"] == "agent-private"
            reason = f"{AUDIENCE_CHANGED} by {viewer.agent}" if was_one_keys else AUDIENCE_CHANGED
    assignments = ", ".join(f"{name} = ?" for name in values)
    database.run(f"UPDATE records SET {assignments} WHERE seq = ?", [*values.values(), row["seq"]])
    content = values.get("content", row["content"])
    previous_content = None if content == row["content"] else row["content"]
    if not quiet or reason == AUDIENCE_CHANGED:
        database.run(
            "INSERT INTO history (record, created_at, event_type, actor_id, reason,"
            " previous_content) VALUES (?, ?, ?, ?, ?, ?)",
            (row["seq"], now, event, actor, reason, previous_content),
        )
    if any(values.get(name, row[name]) != row[name] for name in index.INDEXED_COLUMNS):
        index.remove(database, row["seq"])
        if values.get("status", row["status"]) == "active":
            index.add(database, [dict(row) | values])


def status(row: Row) -> str:
    """active, expired, superseded or forgotten."""
    expired = row["status"] == "active" and row["expires_at"] and row["expires_at"] <= clock.now()
    return "expired" if expired else str(row["status"])


def as_memory(row: Row, score: float | None = None) -> Memory:
    return {
        "memory_id": row["id"],
        "namespace": row["namespace"],
        "content": row["content"],
        "content_type": row["content_type"],
        "metadata": quick_json.loads(row["metadata"]),
        "kind": row["kind"],
        "project": row["project"] or None,
        "status": status(row),
        "pinned": bool(row["pinned"]),
        "source_agent_id": row["author"],
        "session_id": row["session_id"],
        "visibility": row["visibility"],
        "team_id": row["team_id"],
        "version": row["version"],
        "superseded_by": row["superseded_by"],
        "ttl_seconds": row["ttl_seconds"],
        "expires_at": row["expires_at"],
        "occurred_at": row["occurred_at"],
        "created_at": row["created_at"],
        "updated_at": row["updated_at"],
        "similarity_score": score,
        "dedup": None,
    } | ({} if row["state"] is None else {"state": row["state"], "topic": row["topic"]})


def new_id() -> str:
    """A random UUID. The uuid module is too slow an import for hooks."""
    return _as_uuid(os.urandom(16).hex())


def derived_id(source: str) -> str:
    import hashlib

    return _as_uuid(hashlib.sha256(source.encode()).hexdigest()[:32])


def _as_uuid(digits: str) -> str:
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"
