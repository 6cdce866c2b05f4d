"""Where a server keeps everything: an SQLite file of its own, or PostgreSQL."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from kemory import paths
from kemory.errors import UsageError
from kemory.project import Project
from kemory.server import schema
from kemory.server.embedding import Embedding
from kemory.server.pool import Pool
from kemory.server.sqlite.pool import SqlitePool
from kemory.vault.access import Viewer
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault

CONNECTIONS = 16  # For each worker.


class Store:
    """Safe to share between threads. Opening one brings the schema up to date."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.embedding = Embedding(pool)
        try:
            with self.database() as database, database:
                schema.migrate(database, "server_format", schema.MIGRATIONS)
        except BaseException:
            pool.close()
            raise

    def database(self) -> AbstractContextManager[Database]:
        """A connection without a viewer: for accounts, never for records."""
        return self._pool.lend()

    @contextmanager
    def vault(self, viewer: Viewer, project: Project, author: str) -> Iterator[EmbeddedVault]:
        with self.database() as database:
            database.viewer = viewer
            yield EmbeddedVault(database, project, author, self.embedding.meaning(database))

    def rewrite(self) -> None:
        self._pool.rewrite()

    def close(self) -> None:
        self.embedding.stop()
        self._pool.close()


def open_store(url: str | None) -> Store:
    """`url` is what `--database` was given."""
    url = url or os.path.join(paths.private_folder(), "server.db")
    scheme, _, rest = url.partition("://")
    if scheme.lower() in ("postgresql", "postgres"):
        from kemory.server.postgres.pool import PostgresPool

        return Store(PostgresPool(f"postgresql://{rest}", CONNECTIONS))
    if scheme.lower() == "sqlite" and len(rest) > 1 and rest.startswith("/"):
        url = re.sub(r"^/+(?=/|[A-Za-z]:)", "", rest)
    elif re.search(r"://|^\w\w+:|\b(host|dbname|password)=", url):
        raise UsageError("--database takes postgresql://…, sqlite:///PATH or the path of a file.")
    return Store(SqlitePool(os.path.abspath(os.path.expanduser(url)), CONNECTIONS))
