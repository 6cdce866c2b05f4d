"""The background child's half of `project_copy.py`."""

import json
import os
import time
from contextlib import closing, suppress

from kemory.auth import account
from kemory.vault import cache, records, replies
from kemory.vault.database import Damaged, Database, slots
from kemory.vault.interface import Json, Memory
from kemory.vault.project_copy import ENTRIES, MEMORIES, PARTS, ProjectCopy
from kemory.vault.search import index
from kemory.vault.server_connection import ServerConnection

_AS_SENT = (
    *("kind", "namespace", "content", "content_type", "pinned", "visibility"),
    *("created_at", "updated_at", "occurred_at", "expires_at", "version", "team_id"),
)


def refresh(copy: ProjectCopy, connection: ServerConnection) -> None:
    """The server sends only the parts whose digest has changed."""
    started, old = time.time(), copy.entry()
    is_whole = all([_is_sound(copy.database_path), _is_sound(copy.entries_path)])
    known = old.value if old and is_whole else {"parts": {}, "digests": {}}
    digests = {name: known["digests"].get(name, "") for name in PARTS}
    fresh = connection.parts(digests, copy.namespaces)
    is_outdated = copy.store.predates_a_removal(cache.Entry(None, started))
    if is_outdated or not account.current(copy.environment).signed_in:
        return  # It may hold what `forget` or `logout` has just cleared away.
    copy.store.make_folder()
    if MEMORIES in fresh["parts"]:
        _save_indexed(replies.as_rows(fresh["parts"].pop(MEMORIES)), copy.database_path)
    if ENTRIES in fresh["parts"]:
        _save_entries(replies.as_rows(fresh["parts"].pop(ENTRIES)), copy.entries_path)
    copy.store.write(copy.name, fresh | {"parts": known["parts"] | fresh["parts"]}, started)


def refetch(copy: ProjectCopy) -> None:
    """Have the next refresh replace the entries, which hold a write that the server refused."""
    if old := copy.entry():
        digests = old.value["digests"] | {ENTRIES: ""}
        copy.store.write(copy.name, old.value | {"digests": digests}, old.fetched_at)


def _is_sound(path: str) -> bool:
    """Deletes a copy that is damaged, since the server has it all."""
    if not os.path.exists(path):
        return False
    with suppress(Damaged), closing(Database(path)) as database:
        if database.value("PRAGMA quick_check(1)") == "ok":
            return True
    os.unlink(path)
    return False


def _save_entries(entries: list[Memory], path: str) -> None:
    """In place, because hooks write to this file too."""
    if not os.path.exists(path):
        _save_indexed(entries, path)
        return
    with closing(Database(path)) as database:
        database.run("PRAGMA secure_delete = ON")
        with database:
            for table in ("records", "search_index", "unembedded"):
                database.run(f"DELETE FROM {table}")
            _insert(database, entries)


def _save_indexed(memories: list[Memory], path: str) -> None:
    """Built aside and swapped in, so that a hook never sees half of it."""
    draft = f"{path}.new"
    for leftover in (draft, f"{draft}-wal", f"{draft}-shm", f"{draft}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    with closing(Database(draft)) as database:
        database.run("PRAGMA journal_mode = DELETE")  # One file can be replaced at once.
        with database:
            index.add(database, _insert(database, memories))
    os.replace(draft, path)


def _insert(database: Database, memories: list[Memory]) -> list[Json]:
    rows = [_row(seq, memory) for seq, memory in enumerate(memories, 1)]
    if rows:
        sql = f"INSERT INTO records ({', '.join(rows[0])}) VALUES ({slots([*rows[0]])})"
        database.run_many(sql, [tuple(row.values()) for row in rows])
    return rows


def _row(seq: int, memory: Memory) -> Json:
    return {name: memory[name] for name in _AS_SENT} | {
        "seq": memory.get("seq", seq),
        "state": memory.get("state"),
        "topic": memory.get("topic"),
        "owner": "" if memory.get("is_own", True) else "someone else",
        "id": memory["memory_id"],
        "project": memory["project"] or records.PERSONAL,
        "author": memory["source_agent_id"],
        "audience": "",
        "checksum": 0,
        "metadata": json.dumps(memory["metadata"], ensure_ascii=False),
    }
