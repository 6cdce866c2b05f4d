"""The records' vectors: filling them in, and finding those near a query's.

Memory holds only each vector's signs, a bit a dimension. They pick a few hundred candidates, whose
stored vectors, a byte a dimension, give the similarity.
"""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kemory.vault import scope
from kemory.vault.database import Database, Row, slots
from kemory.vault.search import embedder, index
from kemory.vault.search.embedder import Vector
from kemory.vault.search.model import Model

SHORTLIST = 400
BATCH = 128
MAX_MEMBERS = 10_000_000
_LOAD_STEP = 50_000


class Vectors:
    def __init__(self, database: Database, model: Model) -> None:
        self.database = database
        self.model = model
        self._embedder = embedder.load(model)
        self._loaded_to = 0
        self._seqs = np.empty(0, np.int64)
        self._signs: NDArray[np.uint64] | None = None  # One row for each 64 dimensions.

    def probe(self, query: str) -> Probe:
        return Probe(self, self._embedder.embed(query, is_query=True))

    def is_current(self) -> bool:
        """Whether the stored vectors are this model's."""
        return bool(self.database.value("SELECT id = ? FROM vector_model", (self.model.id,)))

    def backlog(self, up_to: int = sys.maxsize) -> int:
        sql = "SELECT count(*) FROM (SELECT 1 FROM unembedded LIMIT ?) AS waiting"
        return int(self.database.value(sql, (up_to,)))

    def adopt(self) -> None:
        """Start anew if another model made the stored vectors."""
        if self.is_current():
            return
        with self.database:
            if not self.is_current():
                self._start_anew()

    def _start_anew(self) -> None:
        self.database.run("DELETE FROM vector_model")
        self.database.run("DELETE FROM vectors")
        self.database.run("INSERT INTO vector_model VALUES (?)", (self.model.id,))
        self.database.run(
            "INSERT INTO unembedded SELECT seq FROM records WHERE status = 'active'"
            f" AND {scope.IS_LISTED}"
            " ON CONFLICT DO NOTHING"
        )

    def fill(self, count: int = BATCH, threads: int = 1) -> int:
        """Embed the newest records that have no vector, and return how many there were."""
        within = scope.visible(self.database).where("seq = record")
        rows = self.database.run(
            f"SELECT seq, version, content FROM unembedded CROSS JOIN records WHERE {within.sql}"
            " ORDER BY record DESC LIMIT ?",
            (*within.values, count),
        )
        if not rows:
            return 0
        with ThreadPoolExecutor(threads) as pool:
            vectors = list(pool.map(self._embedder.embed, [row["content"] for row in rows]))
        return self._save(rows, vectors)

    def _save(self, rows: list[Row], vectors: list[Vector]) -> int:
        with self.database:
            if not self.is_current():
                return 0
            for (seq, version, _), vector in zip(rows, vectors, strict=True):
                still_wanted = self.database.run(
                    "DELETE FROM unembedded WHERE record = ?"
                    " AND (SELECT version FROM records WHERE seq = record) = ? RETURNING 1",
                    (seq, version),
                )
                if still_wanted:
                    self.database.run(
                        "REPLACE INTO vectors (record, signs, vector) VALUES (?, ?, ?)",
                        (seq, as_signs(vector).tobytes(), as_bytes(vector)),
                    )
        return len(rows)

    def fill_all(self, progress: Callable[[int], object]) -> None:
        self.adopt()
        while done := self.fill(threads=min(8, os.cpu_count() or 1)):
            progress(done)

    def shortlist(self, vector: Vector, within: index.Reader) -> list[int]:
        self._load_new()
        if self._signs is None:
            return []
        seqs, signs = self._seqs, self._signs
        if within.is_narrowed:
            inside = np.isin(seqs, within.newest(MAX_MEMBERS))
            seqs, signs = seqs[inside], signs[:, inside]
        return closest(seqs, signs, vector)

    def _load_new(self) -> None:
        """Signs of a record that was changed or removed stay; they only waste a candidate."""
        seqs, signs = [], []
        while rows := self.database.run(
            "SELECT id, record, signs FROM vectors INDEXED BY vectors_signs"
            " WHERE id > ? ORDER BY id LIMIT ?",
            (self._loaded_to, _LOAD_STEP),
        ):
            ids, records, packed = zip(*rows, strict=True)
            self._loaded_to = ids[-1]
            seqs.append(np.array(records))
            signs.append(np.frombuffer(b"".join(packed), np.uint64).reshape(len(rows), -1).T)
        if seqs:
            self._seqs = np.concatenate([self._seqs, *seqs])
            every = signs if self._signs is None else [self._signs, *signs]
            self._signs = np.ascontiguousarray(np.concatenate(every, axis=1))


class Probe:
    """One query's vector."""

    def __init__(self, vectors: Vectors, vector: Vector) -> None:
        self._vectors = vectors
        self._vector = vector

    def nearest(self, within: index.Reader) -> dict[int, float]:
        return self.similarities(self._vectors.shortlist(self._vector, within))

    def similarities(self, seqs: Collection[int]) -> dict[int, float]:
        wanted = list(seqs)
        rows = self._vectors.database.run(
            f"SELECT record, vector FROM vectors WHERE record IN ({slots(wanted)})", wanted
        )
        return cosines(rows, self._vector)


def closest(seqs: NDArray[np.int64], signs: NDArray[np.uint64], vector: Vector) -> list[int]:
    if len(seqs) > SHORTLIST:
        distances = np.zeros(len(seqs), np.uint16)
        for stored, wanted in zip(signs, as_signs(vector), strict=True):
            distances += np.bitwise_count(stored ^ wanted)
        seqs = seqs[np.argpartition(distances, SHORTLIST)[:SHORTLIST]]
    return [int(seq) for seq in seqs]


def cosines(rows: Sequence[Iterable[Any]], vector: Vector) -> dict[int, float]:
    """Of rows that each hold a key and a stored vector."""
    if not rows:
        return {}
    records, packed = zip(*rows, strict=True)
    stored = np.frombuffer(b"".join(packed), np.int8).reshape(len(rows), -1).astype(np.float32)
    found = np.einsum("ij,j->i", stored, vector) / np.linalg.norm(stored, axis=1)
    return dict(zip(records, found.tolist(), strict=True))


def as_bytes(vector: Vector) -> bytes:
    return bytes(np.round(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes())


def as_signs(vector: Vector) -> NDArray[np.uint64]:
    return np.packbits(np.pad(vector > 0, (0, -len(vector) % 64))).view(np.uint64)
