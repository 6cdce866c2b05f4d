"""The records' vectors in pgvector.

A small scope is searched exactly. In a large one, an index of the vectors' signs picks candidates.
"""

import json
from collections.abc import Collection

from kemory.server.postgres.database import PostgresDatabase
from kemory.vault.database import Row
from kemory.vault.search import index
from kemory.vault.search.embedder import Vector
from kemory.vault.search.vectors import SHORTLIST, Probe, Vectors

EXACT_UP_TO = 5000
_SAVE = """
WITH taken AS (
    DELETE FROM unembedded WHERE record = (
        SELECT record FROM unembedded JOIN records ON seq = record
        WHERE record = ? AND version = ? AND (SELECT id FROM vector_model) = ?
        FOR UPDATE OF unembedded SKIP LOCKED
    ) RETURNING record
)
INSERT INTO vectors SELECT record, ?::halfvec FROM taken
ON CONFLICT (record) DO UPDATE SET vector = excluded.vector RETURNING 1
"""


class PostgresVectors(Vectors):
    database: PostgresDatabase

    def probe(self, query: str) -> Probe:
        return _Probe(self, self._embedder.embed(query, is_query=True))

    def shortlist(self, vector: Vector, within: index.Reader) -> list[int]:
        if within.size > EXACT_UP_TO:
            with self.database.out_of_turn():
                self.database.run(
                    f"SET LOCAL hnsw.ef_search = {SHORTLIST};"
                    "SET LOCAL hnsw.iterative_scan = relaxed_order"
                )
                by_signs = f"{_signs(len(vector))} <~> binary_quantize(?::halfvec)"
                found = self._nearest(vector, within, by_signs)
            if len(found) == SHORTLIST:  # Or the index gave up among other people's records.
                return found
        return self._nearest(vector, within, "vector <=> ?::halfvec")

    def _nearest(self, vector: Vector, within: index.Reader, distance: str) -> list[int]:
        found: list[int] = self.database.value(
            "SELECT ARRAY(SELECT record FROM vectors JOIN records ON seq = record"
            f" WHERE {within.scope.sql} ORDER BY {distance} LIMIT {SHORTLIST})",
            (*within.scope.values, _as_text(vector)),
        )
        return found

    def _start_anew(self) -> None:
        size = len(self._embedder.embed("any text"))
        self.database.run("LOCK TABLE unembedded, vectors")  # In the order that writes use them.
        self.database.run("ALTER TABLE vectors DROP COLUMN IF EXISTS vector")
        super()._start_anew()
        self.database.run(f"ALTER TABLE vectors ADD COLUMN vector halfvec({size})")
        self.database.run("ALTER TABLE vectors ALTER vector SET STATISTICS 0")
        self.database.run(f"CREATE INDEX ON vectors USING hnsw (({_signs(size)}) bit_hamming_ops)")

    def _save(self, rows: list[Row], vectors: list[Vector]) -> int:
        """Waits for nobody: a record that another transaction is changing is left for later."""
        saved = 0
        with self.database.out_of_turn():
            for (seq, version, _), vector in zip(rows, vectors, strict=True):
                values = (seq, version, self.model.id, _as_text(vector))
                saved += len(self.database.run(_SAVE, values))
        return saved


class _Probe(Probe):
    def similarities(self, seqs: Collection[int]) -> dict[int, float]:
        rows = self._vectors.database.run(
            "SELECT record, 1 - (vector <=> ?::halfvec) FROM vectors"
            " WHERE record = ANY(?::bigint[])",
            (_as_text(self._vector), f"{{{','.join(map(str, seqs))}}}"),
        )
        return dict(map(tuple, rows))


def _signs(size: int) -> str:
    return f"binary_quantize(vector)::bit({size})"


def _as_text(vector: Vector) -> str:
    return json.dumps(vector.astype(float).round(5).tolist())
