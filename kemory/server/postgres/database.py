"""The vault's `Database`, on one connection to PostgreSQL."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from kemory.errors import KemoryError
from kemory.server import schema
from kemory.server.postgres import dialect, failures, tables, words
from kemory.vault.database import Database, Row

LOCK = "hashtextextended('kemory ' || ?, 0)"  # An advisory lock's number, from its name.
_STREAMED_AT_ONCE = 200
_MANY_RECORDS = 500


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise failures.explain(error) from None


class PostgresDatabase(Database):
    """An organisation's writes take turns, as all do in SQLite. So do writes to accounts."""

    path = "PostgreSQL"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._link = connection
        self._depth = 0
        self._indexed = 0
        self._streams = ExitStack()

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with explained():
            cursor = self._link.execute(dialect.translate(sql), values)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with explained():
            self._link.cursor().executemany(dialect.translate(sql), rows)

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]:
        # Held, so that a slow reader keeps no transaction open.
        name = f"stream_{uuid.uuid4().hex}"
        with explained(), psycopg.RawServerCursor(self._link, name, withhold=True) as cursor:
            self._streams.callback(cursor.close)
            cursor.itersize = _STREAMED_AT_ONCE
            yield from cursor.execute(dialect.translate(sql), values)

    def add_terms(self, rows: list[tuple[int, str, str]]) -> None:
        documents = [(seq, *words.document(text, facets)) for seq, text, facets in rows]
        self.run_many("INSERT INTO search_index VALUES (?, kemory_terms(?, ?))", documents)
        self._indexed += len(rows)

    def newest_holding(self, groups: list[list[str]], limit: int) -> list[int]:
        found: list[int] = self.value(
            "SELECT ARRAY(SELECT rowid FROM search_index WHERE terms @@ to_tsquery('kemory', ?)"
            " ORDER BY rowid DESC LIMIT ?)",
            (words.query(groups), limit),
        )
        return found

    def set_hurried(self, hurried: bool, wait_ms: int = 50) -> None:
        """Nothing to set: only `with database:` waits its turn."""

    def run_if_free(self, *statements: tuple[str, Sequence[object]]) -> None:
        with suppress(KemoryError), self.out_of_turn():
            if not self._depth:
                self.run("SET LOCAL lock_timeout = 50; SET LOCAL synchronous_commit = off")
            for sql, values in statements:
                self.run(sql, values)

    @contextmanager
    def out_of_turn(self) -> Iterator[None]:
        """A transaction that waits for no other write. Its failure spares one that is around it."""
        with explained(), self._link.transaction():
            yield

    def scrub(self) -> None:
        """A plain VACUUM frees the space without clearing it. The pool's `rewrite` does more."""

    def close(self) -> None:
        """Ends any stream that was left unread. The connection is the pool's."""
        with suppress(psycopg.Error):
            self._streams.close()

    def __enter__(self) -> None:
        if not self._depth:
            self._begin()
            try:
                self._version()  # A newer replica may have migrated it.
            except KemoryError:
                self._roll_back()
                raise
        self._depth += 1

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        if error_type:
            self._roll_back()
        elif self._link.info.transaction_status == TransactionStatus.INERROR:
            self._roll_back()  # COMMIT would do the same, and report success.
            raise KemoryError("PostgreSQL refused part of the write, so none was kept. Try again.")
        else:
            self.run("COMMIT")
            if self._indexed >= _MANY_RECORDS:  # Or searches are slow until autovacuum comes by.
                self._indexed = 0
                self.run_if_free(("ANALYZE records, search_index, unembedded", ()))

    def migrate(self) -> None:
        if self.value("SHOW server_encoding") != "UTF8":
            raise KemoryError("The database must be in UTF-8. Make one with `createdb -E UTF8`.")
        self._begin()
        try:
            schema.migrate(self, "vault_format", tables.MIGRATIONS)
            self.run("COMMIT")
        finally:
            self._roll_back()

    def _begin(self) -> None:
        # Whatever the default, so that each statement sees what the last holder of the lock wrote.
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        try:
            turn = self.viewer.org if self.viewer else "accounts"
            self.run(f"SELECT pg_advisory_xact_lock({LOCK})", (turn,))
        except KemoryError:
            self._roll_back()
            raise

    def _roll_back(self) -> None:
        with suppress(psycopg.Error):  # The connection is lost, and the transaction with it.
            self._link.rollback()

    def _version(self) -> int:
        return schema.known_version(self, "vault_format", tables.MIGRATIONS)
