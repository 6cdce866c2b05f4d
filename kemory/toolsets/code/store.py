"""A repository's index: one private SQLite file, used by one process at a time.

It is only a cache, so one that is damaged or from another release is built anew. Making one
deletes those of checkouts that are gone.
"""

import glob
import hashlib
import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from filelock import FileLock, Timeout

from kemory import __version__, paths
from kemory.errors import KemoryError, Unavailable

Index = sqlite3.Connection

FOLDER = "code"
WAIT_SECONDS = 600
# Removing a row from `words` needs the very terms that went in.
_FORMAT = f"4 {__version__} {unicodedata.unidata_version}"
_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp INTEGER, digest INTEGER, is_text INTEGER);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, path TEXT, start_line INTEGER, end_line INTEGER, symbol TEXT,
    kind TEXT, digest INTEGER, text TEXT
);
CREATE INDEX chunks_by_place ON chunks (path, start_line);
CREATE INDEX chunks_by_digest ON chunks (digest);
CREATE TABLE definitions (
    path TEXT, name TEXT, symbol TEXT, kind TEXT, start_line INTEGER, end_line INTEGER
);
CREATE INDEX definitions_by_path ON definitions (path);
CREATE INDEX definitions_by_name ON definitions (name COLLATE NOCASE);
CREATE VIRTUAL TABLE words USING fts5(
    symbol, path, text, content='', tokenize='porter unicode61 remove_diacritics 2'
);
CREATE TABLE vectors (digest INTEGER PRIMARY KEY, signs BLOB, vector BLOB);
CREATE INDEX vectors_signs ON vectors (digest, signs);
"""
_NOT_DAMAGE = ("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "BUSY", "NOMEM")


def location(root: str) -> str:
    return paths.state(FOLDER, hashlib.sha256(os.fsencode(root)).hexdigest()[:16] + ".db")


def use[Result](
    root: str, work: Callable[[Index], Result], *, anew: bool = False, wait: float | None = None
) -> Result:
    path = location(root)
    with _locked(root, WAIT_SECONDS if wait is None else wait):
        while True:
            try:
                if anew:
                    _delete(path)
                with closing(_open(root)) as index:
                    return work(index)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if anew or not _is_damage(error):
                    raise KemoryError(
                        f"The code index {path} cannot be used: {error}. "
                        "Check the folder's permissions and free space."
                    ) from error
                anew = True


def fact(index: Index, name: str) -> object:
    row = index.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def note(index: Index, **facts: object) -> None:
    index.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())


def count(index: Index, rows: str, *values: object) -> int:
    return int(index.execute(f"SELECT count(*) FROM {rows}", values).fetchone()[0])


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def note_progress(root: str, said: str) -> None:
    """For those who wait, and so cannot read the index."""
    with open(f"{location(root)}.progress", "w", opener=partial(os.open, mode=0o600)) as file:
        file.write(said)


def unfinished(root: str) -> Unavailable:
    said = ""
    with suppress(FileNotFoundError), open(f"{location(root)}.progress") as file:
        said = file.read()
    return Unavailable(
        f"This code is still being indexed{said and f': {said}'}. That goes on in the background. "
        "Ask again later."
    )


@contextmanager
def _locked(root: str, wait: float) -> Iterator[None]:
    paths.private_folder(FOLDER)
    try:
        with FileLock(f"{location(root)}.lock", timeout=wait, mode=0o600):
            yield
    except Timeout:
        raise unfinished(root) from None


def _open(root: str) -> Index:
    path = location(root)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # Its journal gets this mode too.
    index = sqlite3.connect(path)
    try:
        index.row_factory = sqlite3.Row
        index.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -16000")
        if not os.path.getsize(path):
            _delete_abandoned()
            index.executescript(f"BEGIN; {_SCHEMA}")
            note(index, format=_FORMAT, root=os.fsencode(root))
            index.commit()
        if fact(index, "format") != _FORMAT:
            raise sqlite3.DatabaseError("another release made it")
    except BaseException:
        index.close()
        raise
    return index


def _delete_abandoned() -> None:
    for name in glob.glob("*.db", root_dir=paths.state(FOLDER)):
        path = paths.state(FOLDER, name)
        with suppress(OSError):  # Also if it is in use: `Timeout` is one.
            with FileLock(f"{path}.lock", timeout=0, mode=0o600):
                if not _is_abandoned(path):
                    continue
                _delete(path)
            _delete(path, (".progress", ".lock"))


def _is_abandoned(path: str) -> bool:
    """One that names no checkout would be built anew in any case."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as index:
            root = fact(index, "root")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return _is_damage(error)
    return not (isinstance(root, bytes) and os.path.isdir(root))


def _is_damage(error: Exception) -> bool:
    return not any(name in getattr(error, "sqlite_errorname", "") for name in _NOT_DAMAGE)


def _delete(path: str, endings: tuple[str, ...] = ("", "-journal")) -> None:
    for ending in endings:
        with suppress(FileNotFoundError):
            os.unlink(path + ending)
