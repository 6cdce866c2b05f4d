"""Search by meaning, once a model has embedded most chunks. No search waits for that.

Run as a program, it is the background child that embeds them.
"""

import os
import sys
import time
from functools import partial
from subprocess import Popen
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from kemory import detach, paths
from kemory.errors import KemoryError
from kemory.toolsets.code import store
from kemory.toolsets.code.indexing import Progress
from kemory.toolsets.code.ranking import Similarities
from kemory.toolsets.code.store import Index
from kemory.vault.search import model
from kemory.vault.search.meaning import CHILD_SECONDS

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.embedder import Embedder

_BATCH = 64
_MAY_LACK = 0.1  # With more missing, meaning would favour whatever was embedded first.
_UNEMBEDDED = "chunks WHERE digest NOT IN (SELECT digest FROM vectors INDEXED BY vectors_signs)"
_children: dict[str, Popen[bytes]] = {}
_loaded: dict[object, Embedder | None] = {}


def probe(index: Index, root: str, query: str) -> Similarities | None:
    if not (chosen := model.installed()):
        return None
    waiting = start(index, root, chosen)
    if waiting and waiting > _MAY_LACK * store.count(index, "chunks"):
        return None
    if not (embedder := _embedder(chosen)):
        return None
    from kemory.toolsets.code import vectors

    return partial(vectors.similarities, index, embedder.embed(query, is_query=True))


def start(index: Index, root: str, chosen: model.Model) -> int:
    """Have the backlog worked off, and return its size."""
    waiting = backlog(index, chosen)
    if waiting and (root not in _children or _children[root].poll() is not None):
        _children[root] = detach.start(__name__, root)
    return waiting


def backlog(index: Index, chosen: model.Model) -> int:
    with index:
        if store.fact(index, "model") != chosen.id:
            index.execute("DELETE FROM vectors")
            store.note(index, model=chosen.id, unembedded=None, vectors=os.urandom(8))
        if not isinstance(waiting := store.fact(index, "unembedded"), int):
            waiting = store.count(index, _UNEMBEDDED)
            store.note(index, unembedded=waiting)
    return waiting


def fill(root: str, progress: Progress = lambda *_: None, seconds: float = float("inf")) -> None:
    """The index is locked only between batches, so searches go on."""
    if not (chosen := model.installed()):
        return
    embedder = model.load(chosen)
    from kemory.toolsets.code import vectors

    def exchange(index: Index) -> tuple[int, list[tuple[int, str]]]:
        with index:
            if made and store.fact(index, "model") == chosen.id:
                index.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", made)
                store.note(index, unembedded=None, vectors=os.urandom(8))
            if not (waiting := backlog(index, chosen)):
                index.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM chunks)")
        sql = f"SELECT digest, path || ' ' || symbol || ' ' || text FROM {_UNEMBEDDED} LIMIT ?"
        return waiting, index.execute(sql, (_BATCH,)).fetchall()

    made: list[tuple[int, bytes, bytes]] = []
    done, stop_at = 0, time.monotonic() + seconds
    while os.path.exists(store.location(root)):  # It may have been purged.
        waiting, batch = store.use(root, exchange)
        progress(done, done + waiting)
        if not batch or time.monotonic() > stop_at or model.chosen() != chosen.name:
            return
        made = [(digest, *vectors.packed(embedder.embed(text))) for digest, text in batch]
        done += len(batch)


def _embedder(chosen: model.Model) -> Embedder | None:
    version = (chosen.id, chosen.saved_at)
    if version not in _loaded:
        _loaded.clear()
        try:
            _loaded[version] = model.load(chosen)
        except KemoryError:
            _loaded[version] = None  # Words still find code, and `doctor` names the cause.
    return _loaded[version]


def main(root: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        with FileLock(paths.state(store.FOLDER, "embed.lock"), timeout=0, mode=0o600):
            fill(root, seconds=CHILD_SECONDS)
    except Timeout:
        pass


if __name__ == "__main__":
    main(sys.argv[1])
