"""Finding damage in the SQLite file, and saving what can still be read."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from filelock import FileLock

from kemory import files, paths
from kemory.errors import KemoryError, Unavailable
from kemory.vault.database import FILE_NAME, LOCK_WAIT_SECONDS, Damaged, Database
from kemory.vault.scope import IS_LISTED
from kemory.vault.search import index

_SCRATCH = ".recovering"
_HEADER_BYTES = 100
_SIZE_AND_FREE_LIST = slice(28, 40)  # In the header. Zeros mean "as long as the file" and "none".
_LONGEST_GAP = 100_000  # Unreadable row ids in a row, after which a table counts as ended.
_ACTIVE = f"SELECT seq FROM records WHERE status = 'active' AND {IS_LISTED}"
_INDEXED = "SELECT rowid FROM search_index"


@dataclass(frozen=True)
class Recovered:
    records: int
    incomplete: list[str]  # Tables that could not be read whole.
    kept: str  # The damaged file.


def verify(database: Database) -> None:
    """Raise Damaged unless every page and index is in order."""
    verdict = database.value("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Damaged(database.path, verdict.splitlines()[-1])
    database.run("INSERT INTO search_index (search_index) VALUES ('integrity-check')")
    # SQLite checks its own structure, not what the rows hold.
    for table, column in (("records", "metadata"), ("outbox", "body")):
        if not all(
            row[0] for row in database.stream(f"SELECT json_valid({column}), * FROM {table}")
        ):
            raise Damaged(database.path, f"a row of {table} cannot be read")


def misfiled(database: Database) -> int:
    """How many active records the search index lacks, plus how many others it holds."""
    missing, stale = f"{_ACTIVE} EXCEPT {_INDEXED}", f"{_INDEXED} EXCEPT {_ACTIVE}"
    counts = f"SELECT (SELECT count(*) FROM ({missing})) + (SELECT count(*) FROM ({stale}))"
    return int(database.value(counts))


def rebuild_index(database: Database) -> None:
    with database:
        for (seq,) in database.run(_INDEXED):
            index.remove(database, seq)
        for row in database.stream("SELECT * FROM records WHERE status = 'active'"):
            index.add(database, [row])


def recover() -> Recovered:
    """Keep a copy of the damaged vault, then put its readable rows in its place."""
    path = paths.state(FILE_NAME)
    kept = files.damaged_name(path)
    try:
        with ExitStack() as stack:
            stack.enter_context(FileLock(os.path.join(paths.private_folder("locks"), "recovery")))
            shutil.rmtree(paths.state(_SCRATCH), ignore_errors=True)  # Of a run that was killed.
            scratch = paths.private_folder(_SCRATCH)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            old, new = os.path.join(scratch, "old.db"), os.path.join(scratch, "new.db")
            # Closing a file drops this process's locks on it, so it outlasts the connection.
            damaged = stack.enter_context(open(path, "rb"))
            live = stack.enter_context(closing(_connect(path)))
            is_locked = _hold_writers(live, path)
            files.write_atomic(kept, iter(partial(damaged.read, 1 << 20), b""))
            shutil.copy(kept, old)
            if os.path.exists(f"{path}-wal"):
                shutil.copy(f"{path}-wal", f"{kept}-wal")
                shutil.copy(f"{path}-wal", f"{old}-wal")
            records, incomplete = _salvage(old, new)
            if is_locked:
                # Through SQLite, so that a client's running bridge goes on with the new rows.
                with closing(sqlite3.connect(new)) as source:
                    live.rollback()
                    source.backup(live)
            else:
                live.close()
                damaged.close()
                for side_file in (f"{path}-wal", f"{path}-shm"):
                    with suppress(FileNotFoundError):
                        os.unlink(side_file)
                os.replace(new, path)
    except sqlite3.Error as error:
        raise KemoryError(f"Could not recover {path} ({error}). Restore a backup.") from error
    return Recovered(records, incomplete, kept)


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    # With this, SQLite reads on in a file that was cut short or whose schema is partly lost.
    with suppress(sqlite3.DatabaseError):
        connection.execute("PRAGMA writable_schema = ON")
    return connection


def _hold_writers(live: sqlite3.Connection, path: str) -> bool:
    """False if the file is too damaged to open, in which case nobody else can write it either."""
    try:
        live.execute("BEGIN IMMEDIATE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return False
        raise Unavailable(f"Cannot lock {path} ({error}). Quit your clients and retry.") from error
    return True


def _salvage(old: str, new: str) -> tuple[int, list[str]]:
    Database(new).close()
    with open(new, "rb") as sound, open(old, "r+b") as broken:
        header = bytearray(sound.read(_HEADER_BYTES))
        header[_SIZE_AND_FREE_LIST] = bytes(12)
        broken.write(header)
    with closing(Database(new)) as target, closing(_connect(old)) as source, target:
        incomplete = [name for name in _tables(target) if not _copy(name, source, target)]
        target.run("UPDATE records SET metadata = '{}' WHERE NOT json_valid(metadata)")
        if target.run("DELETE FROM outbox WHERE NOT json_valid(body) RETURNING id"):
            incomplete = list(dict.fromkeys([*incomplete, "outbox"]))
        rebuild_index(target)
        return target.value("SELECT count(*) FROM records"), incomplete


def _tables(database: Database) -> list[str]:
    """In the order of their creation, without those that SQLite or an index keeps for itself."""
    listed = database.run("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'")
    derived = ("sqlite_", *(name for name, page in listed if not page))
    return [name for name, _ in listed if not name.startswith(derived)]


def _copy(table: str, source: sqlite3.Connection, target: Database) -> bool:
    """Whether every row came across."""
    is_whole = True
    for row in _rows(table, source):
        if row is None:
            is_whole = False
            continue
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        try:
            target.run(insert, list(row.values()))
        except KemoryError as error:
            if not isinstance(error.__cause__, sqlite3.IntegrityError):
                raise  # Such as a full disk, which must not pass for damage.
            is_whole = False
    return is_whole


def _rows(table: str, source: sqlite3.Connection) -> Iterator[dict[str, Any] | None]:
    """Each readable row, and None wherever some cannot be read."""
    try:
        columns = [one[0] for one in source.execute(f"SELECT * FROM {table} LIMIT 0").description]
        schema = source.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,))
        if "WITHOUT ROWID" in schema.fetchone()[0]:
            for row in source.execute(f"SELECT * FROM {table} NOT INDEXED"):
                yield dict(zip(columns, row, strict=True))
            return
    except sqlite3.DatabaseError:
        yield None
        return
    position = gap = 0
    while gap < _LONGEST_GAP:
        # One row a query: reading ahead into a bad page would lose the good row before it.
        query = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
        try:
            found = source.execute(query, (position,)).fetchone()
        except sqlite3.DatabaseError:
            position, gap = position + 1, gap + 1
            yield None
            continue
        if found is None:
            return
        position, gap = max(position, found[0]) + 1, 0
        yield dict(zip(columns, found[1:], strict=True))
