"""Search by meaning where a model is installed, without ever holding a search up for a backlog.

Run as a program, it is the background child that works a backlog off.
"""

import os
import sys
import time

from kemory import detach, paths
from kemory.errors import KemoryError
from kemory.vault.database import Database
from kemory.vault.search import model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

    from kemory.vault.search.vectors import Probe, Vectors

EMBEDDED_WHILE_WAITING = 16
CHILD_SECONDS = 600


class Meaning:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._vectors: Vectors | None = None
        self._version: object = None
        self._child: Popen[bytes] | None = None

    def vectors(self) -> Vectors | None:
        """Loads the model on first use, and again if it changes. None if there is no sound one."""
        try:
            current = model.installed()
            version = current and (current.id, current.saved_at)
            if version != self._version:
                self._version, self._vectors = version, None
                if current:
                    self._vectors = self._open(current)
        except KemoryError, OSError:
            return None  # Words still find memories, and `doctor` names the cause.
        return self._vectors

    def is_loaded(self) -> bool:
        return self._vectors is not None

    def probe(self, query: str) -> Probe | None:
        vectors = self.vectors()
        if vectors is None:
            return None
        if not vectors.is_current() or vectors.backlog(1):
            self._catch_up(vectors)
        return vectors.probe(query) if vectors.is_current() else None

    def _open(self, current: model.Model) -> Vectors:
        model.load(current)
        from kemory.vault.search.vectors import Vectors

        return Vectors(self._database, current)

    def _catch_up(self, vectors: Vectors) -> None:
        self._database.set_hurried(True)
        try:
            vectors.adopt()
            is_small = vectors.backlog(EMBEDDED_WHILE_WAITING + 1) <= EMBEDDED_WHILE_WAITING
            if is_small or not self._has_child():
                vectors.fill(EMBEDDED_WHILE_WAITING)
        except KemoryError:
            return  # The vault is busy or read-only, and those records are still found by words.
        finally:
            self._database.set_hurried(False)
        if vectors.backlog(1) and not self._has_child():
            self._child = detach.start(__name__, self._database.path)

    def _has_child(self) -> bool:
        return self._child is not None and self._child.poll() is None


def main(path: str) -> None:
    from filelock import FileLock, Timeout

    stop_at = time.monotonic() + CHILD_SECONDS
    lock = os.path.join(paths.private_folder("locks"), "embed")
    try:
        with FileLock(lock, timeout=5, mode=0o600):
            vectors = Meaning(Database(path)).vectors()
            while vectors and time.monotonic() < stop_at and vectors.fill():
                pass
    except Timeout:
        pass


if __name__ == "__main__":
    main(sys.argv[1])
