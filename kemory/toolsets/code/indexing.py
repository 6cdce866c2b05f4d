"""Catching the index up with the files. Every question does this first.

Run as a program, it is the background child that finishes what a question had no time for.
"""

import os
import sys
import time
from collections.abc import Callable

from kemory import detach
from kemory.project import Project
from kemory.toolsets.code import files, store, words
from kemory.toolsets.code.store import Index, Result

Progress = Callable[[int, int], object]

# A file this young can change again without its times changing, so it is read again next time.
_TICK_NS = 2_500_000_000
_COMMIT_SECONDS = 3  # The most work that a killed process loses.


def current(project: Project, work: Callable[[Index], Result], patience: float | None) -> Result:
    """After `patience` seconds it leaves the indexing to a child, and raises `Unavailable`."""
    root, started = files.root_of(project), time.monotonic()

    def after_catching_up(index: Index) -> Result:
        def hand_over_if_late(done: int, due: int) -> None:
            if patience is not None and done < due and time.monotonic() > started + patience:
                _save(index, root, done, due)
                detach.start(__name__, root)
                raise store.unfinished(root)

        catch_up(index, root, hand_over_if_late)
        return work(index)

    return store.use(root, after_catching_up, wait=patience)


def catch_up(index: Index, root: str, progress: Progress = lambda *_: None) -> dict[str, int]:
    """How many files were `indexed` and `removed`."""
    settled = time.time_ns() - _TICK_NS
    stamps = {path: _stamp(status, settled) for path, status in files.walk(root)}
    listing = store.digest("\0".join([*stamps, *stamps.values()]).encode())
    done = {"indexed": 0, "removed": 0}
    if listing == store.fact(index, "listing"):
        return done
    store.note(index, listing=None)
    known = {row["path"]: row for row in index.execute("SELECT * FROM files")}
    for path in known.keys() - stamps.keys():
        _remove(index, path)
        done["removed"] += known[path]["is_text"]
    due = [p for p, now in stamps.items() if not now or p not in known or known[p]["stamp"] != now]
    committed = time.monotonic()
    for number, path in enumerate(due, 1):
        content = files.read(root, path)
        if content is None:
            stamps[path] = ""
        digest = None if content is None else store.digest(content)
        if path not in known or known[path]["digest"] != digest:
            _remove(index, path)
            source = files.decoded(content)
            index.execute("INSERT INTO files VALUES (?, '', ?, ?)", (path, digest, bool(source)))
            if source:
                _add(index, path, source)
                done["indexed"] += 1
        index.execute("UPDATE files SET stamp = ? WHERE path = ?", (stamps[path], path))
        progress(number, len(due))
        if time.monotonic() > committed + _COMMIT_SECONDS:
            _save(index, root, number, len(due))
            committed = time.monotonic()
    if all(stamps.values()):
        store.note(index, listing=listing)
    index.commit()
    store.note_progress(root, "")
    return done


def _save(index: Index, root: str, done: int, due: int) -> None:
    index.commit()
    store.note_progress(
        root, f"{due - done:,} of {store.count(index, 'files') + due - done:,} files are left"
    )


def _stamp(status: os.stat_result, settled: int) -> str:
    """Empty if it cannot be trusted. A tool can put back the first time, but not the second."""
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    if modified > settled or changed > settled:
        return ""
    return f"{modified} {changed} {status.st_size} {status.st_ino}"


def _remove(index: Index, path: str) -> None:
    rows = index.execute("SELECT id, symbol, text FROM chunks WHERE path = ?", (path,)).fetchall()
    for chunk, symbol, text in rows:
        index.execute(
            "INSERT INTO words (words, rowid, symbol, path, text) VALUES ('delete', ?, ?, ?, ?)",
            (chunk, *words.columns(path, symbol, text)),
        )
    for table in ("chunks", "definitions", "files"):
        index.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    store.note(index, unembedded=None)


def _add(index: Index, path: str, source: str) -> None:
    from kemory.toolsets.code import chunking

    shown = files.redacted(source)
    lines = shown.split("\n")
    # The source is parsed as written, since redaction can break its syntax.
    defined = chunking.definitions(path, source)
    if shown != source:
        kept = set(words.names(shown))
        defined = [one for one in defined if kept.issuperset(words.names(one.symbol))]
    index.executemany(
        "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?)",
        [(path, *one) for one in defined if one.kind != "scope"],
    )
    for start, end, symbol, kind, text in chunking.chunks(lines, defined):
        digest = store.digest(f"{path}\0{symbol}\0{text}".encode())
        added = index.execute(
            "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (path, start, end, symbol, kind, digest, text),
        )
        index.execute(
            "INSERT INTO words (rowid, symbol, path, text) VALUES (?, ?, ?, ?)",
            (added.lastrowid, *words.columns(path, symbol, text)),
        )


if __name__ == "__main__":
    store.use(sys.argv[1], lambda index: catch_up(index, sys.argv[1]))
