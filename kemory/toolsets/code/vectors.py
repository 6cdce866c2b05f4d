"""The chunks' vectors, kept as the vault keeps its own. Needs the `semantic` extra."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from kemory.toolsets.code import store
from kemory.toolsets.code.store import Index
from kemory.vault.database import slots
from kemory.vault.search import vectors
from kemory.vault.search.embedder import Vector

_loaded: dict[object, tuple[NDArray[np.int64], NDArray[np.uint64]]] = {}


def packed(vector: Vector) -> tuple[bytes, bytes]:
    return vectors.as_signs(vector).tobytes(), vectors.as_bytes(vector)


def similarities(index: Index, query: Vector, chunks: Collection[int]) -> dict[int, float]:
    """Of these chunks, and of the nearest others."""
    ids, near = list(chunks), _shortlist(index, query)
    rows = index.execute(
        "SELECT id, vector FROM chunks LEFT JOIN vectors USING (digest)"
        f" WHERE id IN ({slots(ids)}) OR chunks.digest IN ({slots(near)})",
        [*ids, *near],
    ).fetchall()
    found = vectors.cosines([(chunk, vector) for chunk, vector in rows if vector], query)
    # Code that was just written is taken to be as near as the best that words found.
    best = max((found[chunk] for chunk in ids if chunk in found), default=0)
    return {chunk: found.get(chunk, best) for chunk, _ in rows}


def _shortlist(index: Index, query: Vector) -> list[int]:
    version = store.fact(index, "vectors")
    if version not in _loaded:
        rows = index.execute(
            "SELECT digest, signs FROM vectors INDEXED BY vectors_signs"
        ).fetchall()
        if not rows:
            return []
        digests, signs = zip(*rows, strict=True)
        table = np.frombuffer(b"".join(signs), np.uint64).reshape(len(rows), -1)
        _loaded.clear()
        _loaded[version] = np.array(digests), np.ascontiguousarray(table.T)
    return vectors.closest(*_loaded[version], query)
