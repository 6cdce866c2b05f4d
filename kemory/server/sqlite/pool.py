"""A bounded pool of connections to the server's own SQLite file."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from kemory.errors import KemoryError, Unavailable
from kemory.server.sqlite import rewriting
from kemory.server.sqlite.database import SqliteDatabase
from kemory.vault.database import LOCK_WAIT_SECONDS, Database
from kemory.vault.search.model import Model

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.vectors import Vectors


class SqlitePool:
    def __init__(self, path: str, size: int) -> None:
        self._path = path
        self._places = threading.Semaphore(size)
        self._idle: queue.LifoQueue[Database] = queue.LifoQueue()
        self._vectors: dict[Database, Vectors] = {}
        try:
            self._idle.put(SqliteDatabase(path))
        except OSError as error:
            raise KemoryError(
                f"Cannot make the SQLite file: {error.strerror}. Check --database."
            ) from None
        self._closing = threading.Event()
        self._rewriter = threading.Thread(
            target=rewriting.rewrite_when_due, args=(path, self._closing), daemon=True
        )
        self._rewriter.start()

    @contextmanager
    def lend(self) -> Iterator[Database]:
        if not self._places.acquire(timeout=LOCK_WAIT_SECONDS):
            raise Unavailable("The server is busy. Try again.")
        try:
            try:
                database = self._idle.get_nowait()
            except queue.Empty:
                database = SqliteDatabase(self._path)
            try:
                yield database
            finally:
                database.viewer = None
                self._idle.put(database)
        finally:
            self._places.release()

    @contextmanager
    def alone(self, database: Database, job: str) -> Iterator[bool]:
        lock = FileLock(f"{database.path}-{job}.lock", timeout=0, mode=0o600)
        with suppress(Timeout):
            lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def prepare_vectors(self) -> None:
        """SQLite needs nothing more."""

    def vectors(self, database: Database, model: Model) -> Vectors:
        from kemory.vault.search.vectors import Vectors

        if database not in self._vectors:  # Kept, since each holds the signs that it has read.
            self._vectors[database] = Vectors(database, model)
        return self._vectors[database]

    def rewrite(self) -> None:
        rewriting.rewrite(self._path)

    def close(self) -> None:
        self._closing.set()
        self._rewriter.join()
        while not self._idle.empty():
            self._idle.get().close()
