"""The SQLite file in which all of this machine's kemory processes meet."""

import os
import time

from kemory import paths, quick_json
from kemory.errors import FREE_SPACE, MAKE_WRITABLE, KemoryError, Unavailable
from kemory.vault.migrations import MIGRATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from kemory.vault.access import Viewer
else:
    import _sqlite3 as sqlite3  # The package adds only adapters for dates, and their imports.

Row = sqlite3.Row
FILE_NAME = "vault.db"
LOCK_WAIT_SECONDS = 30
_KEPT_LOG_BYTES = 4 << 20  # Else the log keeps the size of the largest import while a bridge runs.
_NEXT_STEPS = {
    sqlite3.SQLITE_FULL: FREE_SPACE,
    sqlite3.SQLITE_IOERR: f"The disk may be full. {FREE_SPACE}",
    sqlite3.SQLITE_READONLY: MAKE_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: MAKE_WRITABLE,
}


class Damaged(KemoryError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(
            f"{path} is damaged ({cause}) and was left as it is. "
            "Run `kemory doctor --fix` to recover what can be read."
        )
        self.cause = cause


def slots(values: Sequence[object]) -> str:
    """The placeholders for `IN (…)`. With no values nothing is in it, nor `NOT IN` it."""
    return ", ".join("?" * len(values)) or "NULL"


class Database:
    """One connection. `with database:` is a write transaction, and may be nested."""

    viewer: Viewer | None = None  # On a server, whose request it is serving.
    _is_scrub_due = False
    _open_reads = 0
    _unwritable: sqlite3.Error | None = None  # Why the file is open only for reading.

    @property
    def owner(self) -> str:
        return self.viewer.owner if self.viewer else ""

    def __init__(self, path: str | None = None) -> None:
        self.path = path or os.path.join(paths.private_folder(), FILE_NAME)
        self._depth = 0
        if not os.path.exists(self.path):
            # SQLite gives its other files this one's mode.
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._open()
        if self._version() < len(MIGRATIONS):
            self._migrate()

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        return list(self.stream(sql, values))

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]:
        if self._unwritable and not (self._open_reads or self._depth):
            self._connection.close()
            self._open()  # There may be room again, or someone else may have written.
        self._open_reads += 1
        try:
            yield from self._connection.execute(sql, values)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        finally:
            self._open_reads -= 1

    def value(self, sql: str, values: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, values)
        return rows[0][0] if rows else None

    def add_terms(self, rows: list[tuple[int, str, str]]) -> None:
        """Put each record's `seq`, text and facets in the text index."""
        self.run_many("INSERT INTO search_index (rowid, terms, facets) VALUES (?, ?, ?)", rows)

    def newest_holding(self, groups: list[list[str]], limit: int) -> list[int]:
        """The records whose text or facets hold a word or phrase of each group."""
        # These hold only letters, digits and spaces, so no query can reach FTS5's syntax.
        clauses = ['("' + '" OR "'.join(choices) + '")' for choices in groups]
        found: list[int] = quick_json.loads(
            self.value(
                "SELECT json_group_array(rowid) FROM (SELECT rowid FROM search_index"
                " WHERE search_index MATCH ? ORDER BY rowid DESC LIMIT ?)",
                (" AND ".join(clauses), limit),
            )
        )
        return found

    def set_hurried(self, hurried: bool, wait_ms: int = 50) -> None:
        """In a hurry, writes fail rather than wait for a lock, and are not flushed to disk."""
        self.run(f"PRAGMA busy_timeout = {wait_ms if hurried else LOCK_WAIT_SECONDS * 1000}")
        self.run(f"PRAGMA synchronous = {'NORMAL' if hurried else 'FULL'}")

    def run_if_free(self, *statements: tuple[str, Sequence[object]]) -> None:
        """Bookkeeping that no reader should wait or fail for."""
        self.set_hurried(True)
        try:
            with self:
                for sql, values in statements:
                    self.run(sql, values)
        except KemoryError:
            pass
        finally:
            self.set_hurried(False)

    def scrub(self) -> None:
        """Rewrite the files so that no deleted text is left in them."""
        self._is_scrub_due = bool(self._depth)  # SQLite cannot, until the transaction ends.
        if self._is_scrub_due:
            return
        # Not 'optimize', which in newer SQLite can keep a deleted word as a mark of its deletion.
        self.run("INSERT INTO search_index (search_index) VALUES ('rebuild')")
        self.run("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise Unavailable(
                f"It is deleted, but its text stays in {self.path}-wal until the program that is "
                "reading the vault ends."
            )

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> None:
        if not self._depth:
            self.run("BEGIN IMMEDIATE")
            if self._unwritable:  # SQLite would refuse only the first change.
                self._connection.rollback()
                raise self._explain(self._unwritable)
            try:
                self._version()  # A newer release may have migrated it since we opened it.
            except KemoryError:
                self._connection.rollback()
                raise
        self._depth += 1

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        try:
            if error_type is None:
                self.run("COMMIT")
        finally:
            self._connection.rollback()
        if self._is_scrub_due and error_type is None:
            self.scrub()

    def _open(self) -> None:
        """Even a reader writes SQLite's side files. Where it cannot, it does without them."""
        try:
            self._connection, self._unwritable = _connect(self.path), None
        except sqlite3.Error as error:
            if _code(error) not in _NEXT_STEPS:
                raise self._explain(error) from error
            from pathlib import Path

            how = "readonly_shm" if os.path.exists(f"{self.path}-wal") else "immutable"
            try:
                self._connection = _connect(
                    f"{Path(self.path).absolute().as_uri()}?mode=ro&{how}=1"
                )
            except sqlite3.Error:
                raise self._explain(error) from error
            self._unwritable = error.with_traceback(None)

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise KemoryError(
                f"{self.path} was written by a newer kemory (format {version}; this one reads up "
                f"to {len(MIGRATIONS)}). Upgrade kemory, and restart any client that runs it."
            )
        return version

    def _migrate(self) -> None:
        self._use_write_ahead_log()
        with self:
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration.split(";\n"):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this needs, so first runs that race must.
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                return
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _explain(self, error: sqlite3.Error) -> KemoryError:
        if self._unwritable and _code(error) == sqlite3.SQLITE_READONLY:
            error = self._unwritable
        code = _code(error)
        if code == sqlite3.SQLITE_BUSY:
            return Unavailable(f"Another program keeps {self.path} locked. Try again.")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Damaged(self.path, str(error))
        if str(error).startswith("Could not decode"):  # The rest would quote the text.
            return Damaged(self.path, "some text is not UTF-8")
        return KemoryError(f"Cannot use {self.path}: {error}. {_NEXT_STEPS.get(code, '')}".rstrip())


def _connect(where: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        where,
        timeout=LOCK_WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=where.startswith("file:"),
    )
    connection.row_factory = Row
    try:
        for pragma in ("foreign_keys = ON", f"journal_size_limit = {_KEPT_LOG_BYTES}"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA user_version").fetchall()  # The first read opens the files.
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
