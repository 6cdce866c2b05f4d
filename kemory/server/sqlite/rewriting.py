"""Rewriting the file after purges: once for all of them, and while nobody is writing."""

import threading
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kemory.errors import KemoryError
from kemory.server.logs import log
from kemory.server.sqlite.database import SqliteDatabase, rewrite_mark

QUIET_SECONDS = 60
MOST_DELAYS = 24 * 60  # A server that is never quiet does it once a day.


def rewrite(path: str) -> None:
    mark = rewrite_mark(path)
    marked = _changed_at(mark)
    with closing(SqliteDatabase(path)) as database:
        database.rewrite()
    if _changed_at(mark) == marked:
        mark.unlink(missing_ok=True)


def rewrite_when_due(path: str, stopping: threading.Event) -> None:
    mark, write_ahead_log = rewrite_mark(path), Path(f"{path}-wal")
    written, delays = _changed_at(write_ahead_log), 0
    while not stopping.wait(QUIET_SECONDS):
        before, written = written, _changed_at(write_ahead_log)
        delays = delays + 1 if mark.exists() else 0
        if delays and (written == before or delays > MOST_DELAYS):
            delays = 0
            try:
                with suppress(Timeout), FileLock(f"{mark}.lock", timeout=0, mode=0o600):
                    if mark.exists():  # Another worker may just have done it.
                        rewrite(path)
            except (KemoryError, OSError) as error:
                log.warning("Rewriting the file after a purge will be tried again. %s", error)


def _changed_at(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns
    except FileNotFoundError:
        return None
