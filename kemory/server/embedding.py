"""Search by meaning on a server: one model for the process, and a thread for the backlog."""

import threading
from typing import TYPE_CHECKING

from kemory.errors import KemoryError, Unavailable
from kemory.server.logs import log
from kemory.server.pool import Pool
from kemory.vault.database import Database
from kemory.vault.search import model
from kemory.vault.search.meaning import EMBEDDED_WHILE_WAITING, Meaning

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.vectors import Vectors

PAUSE_SECONDS = 1
BATCH = 32  # An edit of one of these waits until all are saved.


class Embedding:
    """Until it is started, and without a model, recall goes by words."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._model: model.Model | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="embedding", daemon=True)

    def start(self) -> None:
        try:
            if not (chosen := model.installed()):
                return
            model.load(chosen)
            self._pool.prepare_vectors()
            # Only now, or replicas with different models would undo each other's work for ever.
            with self._pool.lend() as database:
                self._pool.vectors(database, chosen).adopt()
        except Unavailable:
            raise
        except (KemoryError, OSError) as error:
            log.warning("Recall goes by words alone. %s", error)
            return
        self._model = chosen
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def meaning(self, database: Database) -> Meaning:
        return _Served(database, self._pool.vectors(database, self._model) if self._model else None)

    def _work(self) -> None:
        pause, was_current = 0, True
        while self._model and not self._stopping.wait(pause):
            pause = PAUSE_SECONDS
            try:
                with self._pool.lend() as database:
                    vectors = self._pool.vectors(database, self._model)
                    is_current = vectors.is_current()
                    if was_current and not is_current:
                        log.warning("Recall goes by words alone. A replica has another model.")
                    was_current = is_current
                    if is_current and vectors.backlog(1):
                        with self._pool.alone(database, "embedding") as is_ours:
                            if is_ours and vectors.fill(BATCH):
                                pause = 0
            except Unavailable:
                pass  # Requests report that.
            except Exception:
                log.exception("Embedding failed, and will be tried again.")
                pause = 60 * PAUSE_SECONDS


class _Served(Meaning):
    def __init__(self, database: Database, vectors: Vectors | None) -> None:
        super().__init__(database)
        self._vectors = vectors

    def vectors(self) -> Vectors | None:
        return self._vectors

    def _catch_up(self, vectors: Vectors) -> None:
        """So that callers find what they have just stored. A long backlog is the thread's."""
        if vectors.backlog(BATCH + 1) > BATCH or not vectors.is_current():
            return
        self._database.set_hurried(True)
        try:
            vectors.fill(EMBEDDED_WHILE_WAITING)
        except KemoryError:
            pass  # Those records are still found by words.
        finally:
            self._database.set_hurried(False)
