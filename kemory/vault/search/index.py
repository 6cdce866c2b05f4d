"""The full-text index of active records.

It answers only "which records hold this term". SQLite's own ranking reads every match of every
word, which takes too long in a large vault, so `ranking` does the scoring on a bounded number.
"""

from __future__ import annotations

import json
import math
import zlib

from kemory.vault.search import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from kemory.vault.database import Database, Row
    from kemory.vault.interface import Json
    from kemory.vault.scope import Scope
    from kemory.vault.search.terms import Term

FACET_COLUMNS = ("project", "kind", "namespace", "content_type")
INDEXED_COLUMNS = (*FACET_COLUMNS, "metadata", "content", "status")
_SAMPLE = 200
_LONGEST_CONJUNCTION = 5


class Match:
    """The records that hold a term. Of a very common term, only the newest and the likeliest."""

    def __init__(self, term: Term, seqs: list[int], count: float, among: float) -> None:
        self.term = term
        self.seqs = seqs
        self.count = count
        self.among = among
        # BM25's inverse document frequency.
        self.weight = term.weight * math.log(1 + (max(among - count, 0) + 0.5) / (count + 0.5))


def add(database: Database, records: Iterable[Row | Json]) -> None:
    rows = [(record["seq"], _text(record), _facets(record)) for record in records]
    database.run_many("INSERT INTO search_index (rowid, terms, facets) VALUES (?, ?, ?)", rows)
    database.run_many("INSERT OR IGNORE INTO unembedded VALUES (?)", [row[:1] for row in rows])


def remove(database: Database, seq: int) -> None:
    database.run("DELETE FROM search_index WHERE rowid = ?", (seq,))
    database.run("DELETE FROM vectors WHERE record = ?", (seq,))
    database.run("DELETE FROM unembedded WHERE record = ?", (seq,))


def look_up(database: Database, wanted: list[Term], scope: Scope, budget: int) -> list[Match]:
    """Each term's records, reading about `budget` entries in all."""
    most = budget // max(len(wanted), 1)
    among = size(database, scope)
    matches = []
    for term in wanted:
        seqs = _newest(database, scope, most, [term])
        matches.append(Match(term, seqs, _estimate(database, seqs, most), among))
    by_rarity = sorted(matches, key=lambda match: match.count)
    common = [match for match in by_rarity if len(match.seqs) == most]
    if common:
        _add_older(database, scope, most, common, by_rarity[: -len(common)])
    return matches


def size(database: Database, scope: Scope) -> float:
    """About how many records the scope holds."""
    if not scope.facets:
        return float(_newest_seq(database))
    return _estimate(database, _newest(database, scope, _SAMPLE), _SAMPLE)


def members(database: Database, scope: Scope) -> list[int]:
    return _newest(database, scope, -1)


def _add_older(
    database: Database, scope: Scope, most: int, common: list[Match], rare: list[Match]
) -> None:
    """Find the older records that hold a common term along with a rare one, or with several."""
    rarest, total = [], 0
    for match in rare:
        total += len(match.seqs)
        if match.seqs and total <= most:
            rarest.append(match.term)
    older = {
        match: _newest(database, scope, most, [match.term], rarest) if rarest else []
        for match in common
    }
    for length in range(2, min(len(common), _LONGEST_CONJUNCTION) + 1):
        together = _newest(database, scope, most // 4, *([m.term] for m in common[:length]))
        for match in common[:length]:
            older[match] += together
        if len(together) < most // 4:
            break
    for match, seqs in older.items():
        match.seqs = list({*match.seqs, *seqs})


def _newest(database: Database, scope: Scope, limit: int, *groups: list[Term]) -> list[int]:
    """Records in scope that hold a term of each group."""
    # Spellings hold only letters, digits and spaces, so no query can reach FTS5's syntax.
    clauses = [
        "terms : (" + " OR ".join(f'"{s}"' for term in group for s in term.spellings) + ")"
        for group in groups
    ]
    clauses += [f"({' OR '.join(map(_token, choices))})" for choices in scope.facets]
    found: list[int] = json.loads(
        database.value(
            "SELECT json_group_array(rowid) FROM (SELECT rowid FROM search_index"
            " WHERE search_index MATCH ? ORDER BY rowid DESC LIMIT ?)",
            (" AND ".join(clauses), limit),
        )
    )
    return found


def _estimate(database: Database, newest: list[int], limit: int) -> float:
    """How many there are, if the older records are like the newest."""
    if len(newest) < limit:
        return len(newest)
    last = _newest_seq(database)
    return limit * last / (last - newest[-1] + 1)


def _newest_seq(database: Database) -> int:
    return database.value("SELECT max(seq) FROM records") or 0


def _text(record: Row | Json) -> str:
    return terms.indexable(" ".join([record["content"], *_tags(record)]))


def _facets(record: Row | Json) -> str:
    """Tokens by which a search keeps to its scope without reading the records."""
    facets = [f"{column} {record[column]}" for column in FACET_COLUMNS]
    return " ".join(map(_token, [*facets, *(f"tag {tag}" for tag in _tags(record))]))


def _tags(record: Row | Json) -> list[str]:
    return json.loads(record["metadata"]).get("tags", []) if '"tags"' in record["metadata"] else []


def _token(facet: str) -> str:
    # It ends in a digit, so stemming leaves it alone. A collision is harmless: rows are checked.
    return f"facet{zlib.crc32(facet.encode())}"
