"""Catching the index up with the files. Every question does this first.

Run as a program, it is the background child that finishes what a question had no time for.
"""

import sys
import time
from array import array
from collections.abc import Callable

from kemory import detach, text
from kemory.project import Project
from kemory.toolsets.code import files, folders, store, words
from kemory.toolsets.code.store import Index

Progress = Callable[[int, int], object]

_UNTRUSTED = 0  # The stamp of a file that is read again next time.
_COMMIT_SECONDS = 3  # The most work that a killed process loses.


def current[Result](
    project: Project, work: Callable[[Index], Result], patience: float | None
) -> Result:
    """After `patience` seconds it leaves the indexing to a child, and raises `Unavailable`."""
    root, started = files.root_of(project), time.monotonic()

    def after_catching_up(index: Index) -> Result:
        def hand_over_if_late(done: int, due: int) -> None:
            if patience is not None and done < due and time.monotonic() > started + patience:
                _save(index, root, due - done)
                detach.start(__name__, root)
                raise store.unfinished(root)

        catch_up(index, root, hand_over_if_late)
        return work(index)

    return store.use(root, after_catching_up, wait=patience)


def catch_up(index: Index, root: str, progress: Progress = lambda *_: None) -> dict[str, int]:
    """How many files were `indexed` and `removed`."""
    stamps = _stamps(root)
    listing = store.digest("\0".join(stamps).encode() + array("q", stamps.values()).tobytes())
    done = {"indexed": 0, "removed": 0}
    if listing == store.fact(index, "listing"):
        return done
    store.note(index, listing=None)
    known = dict(index.execute("SELECT path, stamp FROM files"))
    for path in known.keys() - stamps.keys():
        _write(index, path, "")
        done["removed"] += store.count(index, "files WHERE path = ? AND is_text", path)
        index.execute("DELETE FROM files WHERE path = ?", (path,))
    due = [path for path, now in stamps.items() if not now or known.get(path) != now]
    committed = time.monotonic()
    for number, path in enumerate(due, 1):
        content = files.read(root, path)
        if content is None:
            stamps[path] = _UNTRUSTED
        digest = None if content is None else store.digest(content)
        same = "UPDATE files SET stamp = ? WHERE path = ? AND digest IS ?"
        if not index.execute(same, (stamps[path], path, digest)).rowcount:
            source = files.decoded(content) or ""
            _write(index, path, source)
            row = (path, stamps[path], digest, bool(source))
            index.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)
            done["indexed"] += bool(source)
        progress(number, len(due))
        if time.monotonic() > committed + _COMMIT_SECONDS:
            _save(index, root, len(due) - number)
            committed = time.monotonic()
    if all(stamps.values()):
        store.note(index, listing=listing)
    _save(index, root, 0)
    return done


def _save(index: Index, root: str, left: int) -> None:
    index.commit()
    said = f"{text.count(store.count(index, 'files'), 'file')} done, {left:,} to go" if left else ""
    store.note_progress(root, said)


def _stamps(root: str) -> dict[str, int]:
    """A tool can put back a file's first time, but not its second."""
    settled = time.time_ns() - folders.TICK_NS
    return {
        path: hash((file.st_mtime_ns, file.st_ctime_ns, file.st_size, file.st_ino))
        if file.st_mtime_ns <= settled and file.st_ctime_ns <= settled
        else _UNTRUSTED
        for path, file in files.walk(root)
    }


def _write(index: Index, path: str, source: str) -> None:
    """Make a file's chunks those of `source`. One that has only moved keeps its terms."""
    from kemory.toolsets.code import chunking

    shown = files.redacted(source)
    # The source is parsed as written, since redaction can break its syntax.
    defined = chunking.definitions(path, source) if source else []
    if shown != source:
        kept = set(words.names(shown))
        defined = [one for one in defined if kept.issuperset(words.names(one.symbol))]
    index.execute("DELETE FROM definitions WHERE path = ?", (path,))
    index.executemany(
        "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?)",
        [(path, *one) for one in defined if one.kind != "scope"],
    )
    old: dict[tuple[str, str], list[int]] = {}
    for row in index.execute("SELECT id, symbol, text FROM chunks WHERE path = ?", (path,)):
        old.setdefault((row["symbol"], row["text"]), []).append(row["id"])
    for start, end, symbol, kind, passage in chunking.chunks(shown.split("\n"), defined):
        if same := old.get((symbol, passage)):
            move = "UPDATE chunks SET start_line = ?, end_line = ?, kind = ? WHERE id = ?"
            index.execute(move, (start, end, kind, same.pop(0)))
            continue
        digest = store.digest(f"{path}\0{symbol}\0{passage}".encode())
        added = index.execute(
            "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (path, start, end, symbol, kind, digest, passage),
        )
        index.execute(
            "INSERT INTO words (rowid, symbol, path, text) VALUES (?, ?, ?, ?)",
            (added.lastrowid, *words.columns(path, symbol, passage)),
        )
    for (symbol, passage), gone in old.items():
        for chunk in gone:
            index.execute("DELETE FROM chunks WHERE id = ?", (chunk,))
            index.execute(
                "INSERT INTO words (words, rowid, symbol, path, text)"
                " VALUES ('delete', ?, ?, ?, ?)",
                (chunk, *words.columns(path, symbol, passage)),
            )
    store.note(index, unembedded=None)


if __name__ == "__main__":
    store.use(sys.argv[1], lambda index: catch_up(index, sys.argv[1]))
