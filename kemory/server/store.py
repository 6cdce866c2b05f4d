"""Where a server keeps everything: an SQLite file of its own, or PostgreSQL."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager

from kemory.project import Project
from kemory.server import schema
from kemory.vault.access import Viewer
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault


class Store:
    """Safe to share between threads. Opening one brings the schema up to date."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._idle: queue.LifoQueue[Database] = queue.LifoQueue()
        with self.database() as database:
            schema.migrate(database)

    @contextmanager
    def database(self) -> Iterator[Database]:
        """A connection without a viewer: for accounts, never for records."""
        try:
            database = self._idle.get_nowait()
        except queue.Empty:
            database = Database(self._path)
        try:
            yield database
        finally:
            database.viewer = None
            self._idle.put(database)

    @contextmanager
    def vault(self, viewer: Viewer, project: Project, author: str) -> Iterator[EmbeddedVault]:
        with self.database() as database:
            database.viewer = viewer
            yield EmbeddedVault(database, project, author)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


def open_store(url: str | None) -> Store:
    """`url` is what `--database` was given."""
    from kemory import paths

    return Store(url or f"{paths.private_folder()}/server.db")
