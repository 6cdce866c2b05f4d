"""The vault's `Database` for a file that many people write to: a purge must not hold them up."""

import time
from pathlib import Path

from kemory.errors import Unavailable
from kemory.vault.database import LOCK_WAIT_SECONDS, Database

_COMMAND = "INSERT INTO search_index (search_index, rank) VALUES (?, ?)"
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
        self._merge_index()
        self.run("VACUUM")  # Other writes wait until it is done.
        self._empty_log()

    def _open(self) -> None:
        super()._open()
        self._connection.execute("PRAGMA secure_delete = ON")

    def _merge_index(self) -> None:
        """FTS5 keeps a deleted row's words until it merges everything into its last level."""
        with self:
            if not self.run("SELECT 1 FROM search_index_data LIMIT 1 OFFSET ?", (_PAGES_AT_ONCE,)):
                self.run("INSERT INTO search_index (search_index) VALUES ('rebuild')")
                return
            # Or a few new segments, too few to merge, would end ours before its time.
            self.run(_COMMAND, ("usermerge", 2))
            # A negative count starts that merge, unless all segments are on one level: those go
            # only to the next. So start twice, each time with a new segment on the first level.
            for _ in range(2):
                self.run("INSERT INTO search_index (rowid, terms) VALUES (0, 'x')")
                self.run("DELETE FROM search_index WHERE rowid = 0")
                self.run(_COMMAND, ("merge", -1))
        while True:
            with self:
                started, before = time.monotonic(), self._connection.total_changes
                self.run(_COMMAND, ("merge", _PAGES_AT_ONCE))
                written = self._connection.total_changes - before
            if written < _PAGES_AT_ONCE:
                return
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
