"""The chunks that score best by words. Scoring is slow, so it skips those that cannot be best."""

import math
from itertools import combinations

from kemory.toolsets.code import store, words
from kemory.toolsets.code.store import Index
from kemory.vault.search import terms

SYMBOL_WEIGHT, PATH_WEIGHT = 4.0, 2.0  # Of a word there, beside one in the text.
COMMON = 3000  # A word is, if more chunks than this hold it.
_MOST_COMMON = 6  # With more such words, finding their pairs takes as long as scoring.
_MOST_IDFS = 2.2  # What one word can score: FTS5's k1 + 1.


def best(index: Index, query: str, most: int) -> dict[int, float]:
    """From 0 to 1."""
    spellings = {spelling for term in terms.of_query(query) for spelling in term.spellings}
    if not (phrases := list(map(words.quoted, sorted(spellings)))):
        return {}
    rows = _without_lone_words(index, phrases, most) or _scored(index, phrases, most)
    return {chunk: score / rows[0][1] for chunk, score in rows}


def _without_lone_words(index: Index, phrases: list[str], most: int) -> list[tuple[int, float]]:
    """Of the chunks with a rare word or two common ones. Empty if another might beat them."""
    holders = {phrase: store.count(index, "words(?)", phrase) for phrase in phrases}
    common = [phrase for phrase in phrases if holders[phrase] > COMMON]
    if len(phrases) == 1 or not 0 < len(common) <= _MOST_COMMON:
        return []
    rare = [phrase for phrase in phrases if phrase not in common]
    pairs = [f"({one} AND {other})" for one, other in combinations(common, 2)]
    rows = _scored(index, phrases, most, " OR ".join(rare + pairs))
    chunks = index.execute("SELECT max(id) FROM chunks").fetchone()[0]  # No less than their count.
    idf = math.log((chunks + 1) / min(holders[phrase] for phrase in common))
    return rows if len(rows) == most and rows[-1][1] > _MOST_IDFS * idf else []


def _scored(
    index: Index, phrases: list[str], most: int, among: str = ""
) -> list[tuple[int, float]]:
    # The plus keeps SQLite from running the whole match again for each row.
    only = "AND +rowid IN (SELECT rowid FROM words(:among))" if among else ""
    return index.execute(
        f"SELECT rowid, -bm25(words, {SYMBOL_WEIGHT}, {PATH_WEIGHT}, 1) AS score FROM words"
        f" WHERE words MATCH :any {only} ORDER BY score DESC, rowid LIMIT :most",
        {"any": " OR ".join(phrases), "among": among, "most": most},
    ).fetchall()
