"""The vault's `Database` for a file that many people write to: a purge must not hold them up."""

import time
from pathlib import Path

from kemory.errors import Unavailable
from kemory.vault.database import LOCK_WAIT_SECONDS, Database

_PAGES_AT_ONCE = 100
_WAIT_FOR_READERS_MS = 100  # Writers wait behind it.


def rewrite_mark(path: str) -> Path:
    """A file that is there from a purge until the next rewrite."""
    return Path(f"{path}-purged")


class SqliteDatabase(Database):
    def scrub(self) -> None:
        """Erase deleted text in short steps.

        SQLite zeroes a deleted row, but not a copy that it left behind when it moved the row to
        another page. Only `rewrite` reaches those.
        """
        rewrite_mark(self.path).touch(0o600)
        self._is_scrub_due = bool(self._depth)
        if not self._is_scrub_due:
            self._merge_index()
            self._empty_log()

    def rewrite(self) -> None:
        """Other writes wait until it is done."""
        super().scrub()

    def _open(self) -> None:
        super()._open()
        self._connection.execute("PRAGMA secure_delete = ON")

    def _merge_index(self) -> None:
        """FTS5 keeps a deleted row's words until all of its segments are merged."""
        command = "INSERT INTO search_index (search_index, rank) VALUES (?, ?)"
        # Or a few new segments, too few to merge, would end ours before its time.
        self.run(command, ("usermerge", 2))
        pages = -_PAGES_AT_ONCE  # The sign starts a merge of everything.
        while True:
            with self:
                started, before = time.monotonic(), self._connection.total_changes
                self.run(command, ("merge", pages))
                written = self._connection.total_changes - before
            if written < _PAGES_AT_ONCE:
                return
            pages = _PAGES_AT_ONCE
            time.sleep(time.monotonic() - started)  # SQLite has no queue: leave others a gap.

    def _empty_log(self) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        self.set_hurried(True, _WAIT_FOR_READERS_MS)
        try:
            while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                if time.monotonic() > deadline:
                    raise Unavailable("It is deleted, but a reader keeps its text in the log.")
                time.sleep(2 * _WAIT_FOR_READERS_MS / 1000)
        finally:
            self.set_hurried(False)
