"""The full-text index of active records.

It answers only "which records hold this term". SQLite's own ranking reads every match of every
word, which takes too long in a large vault, so `ranking` does the scoring on a bounded number.
"""

import math
import zlib
from functools import lru_cache

from kemory import quick_json
from kemory.vault.records import UNLISTED_KINDS
from kemory.vault.search import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from kemory.vault.database import Database, Row
    from kemory.vault.interface import Json
    from kemory.vault.scope import Scope
    from kemory.vault.search.terms import Term

FACET_COLUMNS = ("audience", "project", "kind", "namespace", "content_type")
INDEXED_COLUMNS = (*FACET_COLUMNS, "metadata", "content", "status")
_SMALL_VAULT = 5000
_PROBES = 24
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
    indexed = (record for record in records if record["kind"] not in UNLISTED_KINDS)
    rows = [(record["seq"], _text(record), _facets(record)) for record in indexed]
    database.add_terms(rows)
    waiting = [row[:1] for row in rows]
    database.run_many("INSERT INTO unembedded VALUES (?) ON CONFLICT DO NOTHING", waiting)


def remove(database: Database, seq: int) -> None:
    database.run("DELETE FROM search_index WHERE rowid = ?", (seq,))
    # In this order: on PostgreSQL the first waits for a vector that is being saved.
    database.run("DELETE FROM unembedded WHERE record = ?", (seq,))
    database.run("DELETE FROM vectors WHERE record = ?", (seq,))


class Reader:
    """Looks terms up within one scope. What it finds may lie outside, so rows must be checked."""

    def __init__(self, database: Database, scope: Scope) -> None:
        self._database = database
        self.scope = scope
        self._before, self._last = _span(database)
        self._facets = [[_token(facet) for facet in choices] for choices in scope.facets]
        if self._last - self._before > _SMALL_VAULT and self._share_of(scope) >= 0.5:
            # Weeding the others out afterwards is quicker, but scores must not tell of their words.
            self._facets = self._facets[:1] if database.viewer else []
        self.is_narrowed = bool(self._facets)
        # On a server, others' records lie between the viewer's, and would mislead a small sample.
        sample = _SMALL_VAULT if database.viewer else _SAMPLE
        self.size = self._count(self.newest(sample), sample) if self._facets else self._last

    def look_up(self, wanted: list[Term], budget: int) -> list[Match]:
        """Each term's records, reading about `budget` entries in all."""
        most = budget // max(len(wanted), 1)
        matches = []
        for term in wanted:
            seqs = self.newest(most, [term])
            matches.append(Match(term, seqs, self._count(seqs, most), self.size))
        by_rarity = sorted(matches, key=lambda match: match.count)
        if common := [match for match in by_rarity if len(match.seqs) == most]:
            self._add_older(most, common, by_rarity[: -len(common)])
        return matches

    def newest(self, limit: int, *groups: list[Term]) -> list[int]:
        """Records that hold a term of each group."""
        spellings = [[each for term in group for each in term.spellings] for group in groups]
        return self._database.newest_holding([*spellings, *self._facets], limit)

    def _add_older(self, most: int, common: list[Match], rare: list[Match]) -> None:
        """Find the older records that hold a common term along with a rare one, or with several."""
        rarest, total = [], 0
        for match in rare:
            total += len(match.seqs)
            if match.seqs and total <= most:
                rarest.append(match.term)
        older = {
            match: self.newest(most, [match.term], rarest) if rarest else [] for match in common
        }
        for length in range(2, min(len(common), _LONGEST_CONJUNCTION) + 1):
            together = self.newest(most // 4, *([match.term] for match in common[:length]))
            for match in common[:length]:
                older[match] += together
            if len(together) < most // 4:
                break
        for match, seqs in older.items():
            match.seqs = list({*match.seqs, *seqs})

    def _share_of(self, scope: Scope) -> float:
        """Judged by some evenly spaced records."""
        from kemory.vault.database import slots  # The bridge lists its tools without SQLite.

        width = self._last - self._before
        spaced = [self._before + width * step // _PROBES for step in range(1, _PROBES + 1)]
        within = scope.where(f"seq IN ({slots(spaced)})", *spaced)
        sql = f"SELECT count(*) FROM records NOT INDEXED WHERE {within.sql}"
        return float(self._database.value(sql, within.values)) / _PROBES

    def _count(self, newest: list[int], limit: int) -> float:
        """How many there are, if the older records are like the newest."""
        if len(newest) < limit:
            return len(newest)
        return limit * (self._last - self._before) / max(self._last - newest[-1] + 1, limit)


def _span(database: Database) -> tuple[int, int]:
    """The `seq` before the first record that can be seen, and that of the last."""
    if not database.viewer:
        return 0, database.value("SELECT max(seq) FROM records") or 0
    audiences = database.viewer.audiences
    # Given `audience = …`, PostgreSQL would walk all records in order until it met one.
    end = "SELECT CASE audience WHEN column1 THEN seq END FROM records WHERE audience != ''"
    first, last = database.run(
        f"SELECT min(({end} AND audience >= column1 ORDER BY audience, seq LIMIT 1)),"
        f" max(({end} AND audience <= column1 ORDER BY audience DESC, seq DESC LIMIT 1))"
        f" FROM (VALUES {', '.join(['(?)'] * len(audiences))}) AS audiences",
        audiences,
    )[0]
    return (first - 1, last) if first else (0, 0)


def totals(matches: Iterable[tuple[list[int], float]]) -> dict[int, float]:
    """For each record, the sum of the weights of the lists that it is in."""
    sums: dict[int, float] = {}
    for seqs, weight in matches:
        again = {seq: sums[seq] + weight for seq in sums.keys() & seqs}
        sums.update(dict.fromkeys(seqs, weight))
        sums.update(again)
    return sums


def _text(record: Row | Json) -> str:
    return terms.indexable(" ".join([record["content"], *_tags(record)]))


def _facets(record: Row | Json) -> str:
    """Tokens by which a search keeps to its scope without reading the records."""
    facets = [f"{column} {record[column]}" for column in FACET_COLUMNS]
    return " ".join(map(_token, [*facets, *(f"tag {tag}" for tag in _tags(record))]))


def _tags(record: Row | Json) -> list[str]:
    metadata = record["metadata"]
    return quick_json.loads(metadata).get("tags", []) if '"tags"' in metadata else []


@lru_cache(1024)
def _token(facet: str) -> str:
    # It ends in a digit, so stemming leaves it alone. A collision is harmless: rows are checked.
    return f"facet{zlib.crc32(facet.encode())}"
