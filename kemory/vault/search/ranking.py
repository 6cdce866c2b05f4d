"""Ordering records for a query. docs/recall.md explains each part, and what it gains."""

import re

from kemory.vault import records
from kemory.vault.database import slots
from kemory.vault.search import index, periods, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from kemory.vault.database import Database, Row
    from kemory.vault.scope import Scope
    from kemory.vault.search.index import Match
    from kemory.vault.search.vectors import Probe

INDEX_BUDGET = 24_000
CANDIDATES = 150
ANCHORS = 25  # The best candidates, whose neighbours are scored as well.

MEANING = 0.3  # Its share beside words.
UNRELATED, CLOSE = 0.2, 0.45  # Cosine similarities.
# How much a record counts for one that is so many places after it in their session.
NEIGHBOURS = {1: 0.7, 2: 0.5, -1: 0.4, -2: 0.3}
NEIGHBOURS_MEANING = 0.5  # Similarities add up where words do not, so they count for less.
SESSION = 0.3  # Of the best score in the same session.
LABEL = 0.5  # When the query names a record's author or its "Label:".
PERIOD = 2.0  # When the query names its time.
PERIOD_ALONE = 0.05
CAPTURED = 0.8  # A passing prompt says less than what was stored on purpose.
RATED_UP, RATED_DOWN = 1.1, 0.4
LONG = 600  # Characters beyond which a text holds more and more terms by chance.

_COLUMNS = (
    "seq, kind, project, session_id, author, rated_up - rated_down AS rating,"
    " coalesce(occurred_at, created_at) AS at, length(content) AS size,"
    " substr(content, 1, 40) AS head"
)


def rank(
    database: Database, query: str, scope: Scope, probe: Probe | None, *, by_words: bool = True
) -> Iterator[tuple[int, float]]:
    """Each matching record's `seq`, best first, with how much of the query it meets (0 to 1)."""
    wanted = terms.of_query(query) if by_words else []
    reader = index.Reader(database, scope)
    ranking = _Ranking(database, query, scope, reader.look_up(wanted, INDEX_BUDGET))
    if probe:
        ranking.add_meaning(probe, probe.nearest(reader))
    return ranking.in_order()


class _Ranking:
    def __init__(self, database: Database, query: str, scope: Scope, matches: list[Match]) -> None:
        self._database = database
        self._scope = scope
        self._period = periods.named_in(query)
        self._query_words = terms.words(query)
        self._matches = matches
        self._possible = sum(match.weight for match in matches) or 1
        self._words = index.totals((match.seqs, match.weight) for match in matches)
        self._probe: Probe | None = None
        self._similarity: dict[int, float] = {}
        self._floor, self._ceiling = UNRELATED, CLOSE

    def add_meaning(self, probe: Probe, nearest: dict[int, float]) -> None:
        self._probe = probe
        self._similarity = nearest
        ordered = sorted(self._similarity.values(), reverse=True)
        self._floor = max([UNRELATED, *ordered[100:101]])
        self._ceiling = max([CLOSE, self._floor + 0.01, *ordered[:1]])

    def in_order(self) -> Iterator[tuple[int, float]]:
        by_words = _best_first(self._words)
        by_meaning = [seq for seq in _best_first(self._similarity) if self._meaning(seq)]
        rows = self._fetch([*by_words[:CANDIDATES], *by_meaning[:CANDIDATES]])
        rows |= self._of_the_period()
        self._measure(rows)
        alone = self._scores(rows, {})
        around = self._neighbourhoods(rows, _best_first(alone)[:ANCHORS])
        self._measure(rows)
        for seq in _best_first(self._scores(rows, around)):
            yield seq, self._relevance(seq)
        for start in range(CANDIDATES, len(by_words), CANDIDATES):
            batch = [seq for seq in by_words[start : start + CANDIDATES] if seq not in rows]
            in_scope = self._fetch(batch)
            yield from ((seq, self._relevance(seq)) for seq in batch if seq in in_scope)

    def _scores(self, rows: dict[int, Row], around: dict[int, dict[int, int]]) -> dict[int, float]:
        words = self._words_with_neighbours(rows, around)
        meaning = {seq: self._meaning(seq) for seq in rows}
        for seq, others in around.items():
            shared = sum(NEIGHBOURS[gap] * self._meaning(other) for gap, other in others.items())
            meaning[seq] += NEIGHBOURS_MEANING * shared
        best_meaning = max([1, *meaning.values()])
        own, best_of_session = {}, dict[object, float]()
        for seq, row in rows.items():
            score = (1 - MEANING) * words[seq] / self._possible
            own[seq] = (score + MEANING * meaning[seq] / best_meaning) * self._label(row)
            session = _session(row)
            best_of_session[session] = max(own[seq], best_of_session.get(session, 0))
        scores = {}
        for seq, row in rows.items():
            in_period = self._period.closeness(row["at"]) if self._period else 0
            score = own[seq] + SESSION * best_of_session[_session(row)] + PERIOD_ALONE * in_period
            scores[seq] = score * (1 + PERIOD * in_period) * _standing(row)
        return {seq: score for seq, score in scores.items() if score}

    def _words_with_neighbours(
        self, rows: dict[int, Row], around: dict[int, dict[int, int]]
    ) -> dict[int, float]:
        """A term that a record lacks counts in part if a neighbour has it."""
        density = {seq: (LONG / max(row["size"], LONG)) ** 0.3 for seq, row in rows.items()}
        words = {seq: self._words.get(seq, 0) * density[seq] for seq in rows}
        for match in self._matches if around else ():
            holders = rows.keys() & match.seqs
            for seq in around.keys() - holders:
                near = around[seq].items()
                shares = [
                    NEIGHBOURS[gap] * density[other] for gap, other in near if other in holders
                ]
                words[seq] += match.weight * max(shares, default=0)
        return words

    def _neighbourhoods(
        self, rows: dict[int, Row], anchors: list[int]
    ) -> dict[int, dict[int, int]]:
        """For each record, its neighbours by how many places after them it is. Adds their rows."""
        around: dict[int, dict[int, int]] = {}
        runs = self._runs([seq for seq in anchors if rows[seq]["session_id"]])
        rows |= self._fetch({seq for run in runs for seq in run} - rows.keys())
        for whole in runs:
            run = [seq for seq in whole if seq in rows]  # One may have just been forgotten.
            for place, seq in enumerate(run):
                near = {gap: run[place - gap] for gap in NEIGHBOURS if 0 <= place - gap < len(run)}
                around.setdefault(seq, {}).update(near)
        return around

    def _runs(self, anchors: list[int]) -> list[list[int]]:
        """Each anchor between the two records before it in its session and the two after."""
        if not anchors:
            return []
        same = self._scope.where("session_id = anchor.session_id AND +project = anchor.project")
        one = f"SELECT seq FROM records INDEXED BY records_by_session WHERE {same.sql}"
        before = f"{one} AND seq < anchor.seq ORDER BY seq DESC LIMIT 1"
        after = f"{one} AND seq > anchor.seq ORDER BY seq LIMIT 1"
        found = self._database.run(
            f"SELECT ({before} OFFSET 1), ({before}), seq, ({after}), ({after} OFFSET 1)"
            f" FROM records AS anchor WHERE seq IN ({slots(anchors)})",
            (*same.values * 4, *anchors),
        )
        in_order = sorted(found, key=lambda run: anchors.index(run[2]))
        return [[seq for seq in run if seq] for run in in_order]

    def _of_the_period(self) -> dict[int, Row]:
        if not self._period:
            return {}
        bounds = self._period.bounds
        during = self._scope.where("coalesce(occurred_at, created_at) BETWEEN ? AND ?", *bounds)
        return self._select(
            during, f"ORDER BY at DESC, seq DESC LIMIT {ANCHORS}", "records_by_time"
        )

    def _measure(self, rows: dict[int, Row]) -> None:
        if self._probe:
            self._similarity |= self._probe.similarities(rows.keys() - self._similarity.keys())

    def _meaning(self, seq: int) -> float:
        return max(0, self._similarity.get(seq, 0) - self._floor) / (self._ceiling - self._floor)

    def _label(self, row: Row) -> float:
        label, colon, _ = row["head"].partition(": ")
        names = re.findall(r"\w+", f"{label if colon else ''} {row['author']}".casefold())
        return 1 if self._query_words.isdisjoint(names) else 1 + LABEL

    def _relevance(self, seq: int) -> float:
        share_of_words = self._words.get(seq, 0) / self._possible
        return round(min(1, max(share_of_words, self._similarity.get(seq, 0))), 3)

    def _fetch(self, seqs: Iterable[int]) -> dict[int, Row]:
        wanted = list(seqs)
        return (
            self._select(self._scope.where(f"seq IN ({slots(wanted)})", *wanted)) if wanted else {}
        )

    def _select(self, within: Scope, order: str = "", index: str = "") -> dict[int, Row]:
        # Left to itself, SQLite may pick the index of a filter and read most of the vault.
        table = f"records INDEXED BY {index}" if index else "records NOT INDEXED"
        sql = f"SELECT {_COLUMNS} FROM {table} WHERE {within.sql} {order}"
        return {row["seq"]: row for row in self._database.run(sql, within.values)}


def _best_first(scores: dict[int, float]) -> list[int]:
    """Of equals, the newest first."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)


def _session(row: Row) -> tuple[object, str]:
    return row["session_id"] or row["seq"], row["project"]


def _standing(row: Row) -> float:
    rating = max(-3, min(3, row["rating"]))
    standing: float = (RATED_UP if rating > 0 else RATED_DOWN) ** abs(rating)
    return standing * (CAPTURED if row["kind"] == records.PROMPTS else 1)
