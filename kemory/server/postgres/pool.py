"""A bounded pool of connections to PostgreSQL, which outlives its restarts."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from kemory.errors import KemoryError, Unavailable, UsageError
from kemory.server.postgres import dialect
from kemory.server.postgres.database import LOCK, PostgresDatabase, explained
from kemory.vault.database import LOCK_WAIT_SECONDS, Database
from kemory.vault.search.model import Model

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.vectors import Vectors

WAIT_SECONDS = 5
_UNLESS_GIVEN = {
    "application_name": "kemory",
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "tcp_user_timeout": 30_000,
}
_HOLDING_TEXT = "records, history, search_index, vectors"
_SESSION = (
    f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s';"
    # A replica that vanishes in mid-write must not keep its organisation's turn.
    "SET idle_in_transaction_session_timeout = '120s'; SET jit = off"
)

# Its warnings quote libpq, which may quote the URL.
logging.getLogger("psycopg").setLevel(logging.CRITICAL)


class PostgresPool:
    def __init__(self, url: str, size: int) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error, ValueError:
            raise UsageError(
                "--database is not a valid PostgreSQL URL. Write it as "
                "postgresql://USER:PASSWORD@HOST/NAME, with the password percent-encoded."
            ) from None
        settings: dict[str, Any] = {
            **_UNLESS_GIVEN,
            **given,
            "client_encoding": "UTF8",
            "autocommit": True,
            "prepare_threshold": None,  # The best plan depends on the words and on the tenant.
            "cursor_factory": psycopg.RawCursor,
            "row_factory": dialect.rows,
        }
        # Not from the pool, which would only say that it timed out.
        with explained(), psycopg.connect(**settings) as first:
            PostgresDatabase(first).migrate()
        self._pool: ConnectionPool[Any] = ConnectionPool(
            kwargs=settings,
            min_size=1,
            max_size=size,
            timeout=WAIT_SECONDS,
            reconnect_timeout=2,  # Its pauses double; the next request starts afresh.
            configure=_configure,
            check=self._check,
            open=True,
        )

    @contextmanager
    def lend(self) -> Iterator[Database]:
        with explained():
            connection = self._pool.getconn()
        try:
            with closing(PostgresDatabase(connection)) as database:
                yield database
        finally:
            self._pool.putconn(connection)

    @contextmanager
    def alone(self, database: Database, job: str) -> Iterator[bool]:
        is_ours = database.value(f"SELECT pg_try_advisory_lock({LOCK})", (job,))
        try:
            yield is_ours
        finally:
            if is_ours:
                database.run(f"SELECT pg_advisory_unlock({LOCK})", (job,))

    def prepare_vectors(self) -> None:
        with self.lend() as database, database:
            try:
                database.run("CREATE EXTENSION IF NOT EXISTS vector")
                version = database.value(
                    "SELECT string_to_array(extversion, '.')::int[] FROM pg_extension"
                    " WHERE extname = 'vector'"
                )
            except Unavailable:
                raise
            except KemoryError:
                version = []
            if version < [0, 8]:
                raise KemoryError(
                    "The database lacks pgvector 0.8 or later. Install it, run "
                    "`CREATE EXTENSION vector` as a superuser, and restart this server."
                )

    def vectors(self, database: Database, model: Model) -> Vectors:
        from kemory.server.postgres.vectors import PostgresVectors

        return PostgresVectors(database, model)

    def rewrite(self) -> None:
        with self.lend() as database:
            database.run(f"VACUUM (FULL, ANALYZE) {_HOLDING_TEXT}")
            database.run("VACUUM FULL pg_statistic")  # It had samples of words.

    def close(self) -> None:
        self._pool.close()

    def _check(self, connection: psycopg.Connection[Any]) -> None:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            self._pool.check()  # After a restart all are dead, and the pool would pause at each.
            raise


def _configure(connection: psycopg.Connection[Any]) -> None:
    connection.adapters.register_loader("numeric", dialect.PlainNumbers)
    connection.execute(_SESSION)
