"""The background child's half of `project_copy.py`."""

import json
import os
import time
from contextlib import closing, suppress

from kemory.auth import account
from kemory.vault import cache, records, replies
from kemory.vault.database import Database, slots
from kemory.vault.interface import Json, Memory
from kemory.vault.project_copy import MEMORIES, PARTS, ProjectCopy
from kemory.vault.search import index
from kemory.vault.server_connection import ServerConnection

_AS_SENT = (
    *("kind", "namespace", "content", "content_type", "pinned", "visibility"),
    *("created_at", "updated_at", "occurred_at", "expires_at"),
)


def refresh(copy: ProjectCopy, connection: ServerConnection) -> None:
    """The server sends only the parts whose digest has changed."""
    started, old = time.time(), copy.entry()
    is_whole = old and os.path.exists(copy.database_path)
    known = old.value if old and is_whole else {"parts": {}, "digests": {}}
    digests = {name: known["digests"].get(name, "") for name in PARTS}
    fresh = connection.parts(digests, copy.namespaces)
    is_outdated = copy.store.predates_a_removal(cache.Entry(None, started))
    if is_outdated or not account.current(copy.environment).signed_in:
        return  # It may hold what `forget` or `logout` has just cleared away.
    if MEMORIES in fresh["parts"]:
        copy.store.make_folder()
        _save_indexed(replies.as_rows(fresh["parts"].pop(MEMORIES)), copy.database_path)
    copy.store.write(copy.name, fresh | {"parts": known["parts"] | fresh["parts"]}, started)


def _save_indexed(memories: list[Memory], path: str) -> None:
    """Built aside and swapped in, so that a hook never sees half of it."""
    draft = f"{path}.new"
    for leftover in (draft, f"{draft}-wal", f"{draft}-shm", f"{draft}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    rows = [_row(seq, memory) for seq, memory in enumerate(memories, 1)]
    with closing(Database(draft)) as database:
        database.run("PRAGMA journal_mode = DELETE")  # One file can be replaced at once.
        with database:
            if rows:
                sql = f"INSERT INTO records ({', '.join(rows[0])}) VALUES ({slots([*rows[0]])})"
                database.run_many(sql, [tuple(row.values()) for row in rows])
            index.add(database, rows)
    os.replace(draft, path)


def _row(seq: int, memory: Memory) -> Json:
    return {name: memory[name] for name in _AS_SENT} | {
        "seq": seq,
        "id": memory["memory_id"],
        "project": memory["project"] or records.PERSONAL,
        "author": memory["source_agent_id"],
        "audience": "",
        "checksum": 0,
        "metadata": json.dumps(memory["metadata"], ensure_ascii=False),
    }
