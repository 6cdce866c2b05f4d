"""The full-text index of active records."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database, Row
    from kemory.vault.scope import Scope

MAX_QUERY_WORDS = 64


def add(database: Database, seq: int, content: str) -> None:
    database.run("INSERT INTO search_index (rowid, terms) VALUES (?, ?)", (seq, content))


def remove(database: Database, seq: int) -> None:
    database.run("DELETE FROM search_index WHERE rowid = ?", (seq,))


def best_matches(
    database: Database, query: str, scope: Scope, limit: int
) -> list[tuple[Row, float]]:
    words = "".join(c if c.isalnum() else " " for c in query).split()[:MAX_QUERY_WORDS]
    if not words:
        return []
    rows = database.run(
        "SELECT records.*, -bm25(search_index) AS score FROM search_index"
        " CROSS JOIN records ON seq = search_index.rowid"
        f" WHERE search_index MATCH ? AND {scope.sql} ORDER BY score DESC, seq DESC LIMIT ?",
        (" OR ".join(f'"{word}"' for word in words), *scope.values, limit),
    )
    return [(row, round(row["score"] / rows[0]["score"], 3)) for row in rows]
