"""Ordering chunks: BM25 finds candidates, then names, paths and meaning weigh in."""

import re
import sqlite3
from collections.abc import Callable, Collection
from itertools import islice

from kemory.toolsets.code import names, words
from kemory.toolsets.code.store import Index
from kemory.vault.database import slots
from kemory.vault.search import terms

# Given the candidates so far, the similarity to the query of those and of the nearest others.
Similarities = Callable[[Collection[int]], dict[int, float]]

CANDIDATES = 150
SYMBOL_WEIGHT, PATH_WEIGHT = 4.0, 2.0  # Of a word there, beside one in the text.
NAMED = 0.3  # For a definition that the query names among other words.
FILE = 0.3  # For the file whose best chunks together score highest.
MEANING = 1.0
SHORT = 100  # BM25 favours scraps, so a chunk of this many characters keeps half of its score.
DECLARATION = 0.7  # What is left for a chunk that is not a function: most questions ask how.
ASIDE = 0.5  # What is left of the score of a test, an example or prose, unless asked for.
REPEAT = 0.9  # What is left for each better result from the same file.

_ASIDES = {
    r"(?i)\b(tests?|specs?|fixtures?|benchmarks?)\b": (
        r"(^|[/_.-])(tests?|specs?|testdata|fixtures|conftest|bench(es|marks?)?)[/_.-]|Tests?\."
    ),
    r"(?i)\b(docs?|documentation|readme|guide|examples?|changelog|licen[sc]e)\b": (
        r"(?i)(^|/)_?(docs?|examples?)/|\.(md|mdx|rst|txt|adoc)$|(^|/)(change|licen|history)\w*$"
    ),
    r"(?i)\b(vendor\w*|lock\w*|generated)\b": (
        r"(^|/)(vendor|third_party|dist)/|[.-]lock(\.\w+)?$|\.(min\.\w+|map|sum|svg)$"
    ),
}


def ranked(
    index: Index, query: str, limit: int, similarities: Similarities | None = None
) -> list[sqlite3.Row]:
    scores = _by_words(index, query, max(CANDIDATES, limit))
    if similarities and (near := similarities(scores)):
        low, high = min(near.values()), max(near.values())
        for chunk, similarity in near.items():
            scores[chunk] = scores.get(chunk, 0) + MEANING * (similarity - low) / (high - low or 1)
    tiers = _by_names(index, query, scores, limit)
    ids = list(scores)
    rows = index.execute(f"SELECT * FROM chunks WHERE id IN ({slots(ids)})", ids).fetchall()
    for row in rows:
        substance = len(row["text"]) / (len(row["text"]) + SHORT)
        scores[row["id"]] *= substance * (1 if row["kind"] == "function" else DECLARATION)
    by_file: dict[str, list[int]] = {}
    for row in sorted(rows, key=lambda row: (-scores[row["id"]], row["start_line"])):
        by_file.setdefault(row["path"], []).append(row["id"])
    totals = {path: sum(scores[one] for one in own[:3]) for path, own in by_file.items()}
    best = max(totals.values(), default=0) or 1
    asides = [re.compile(paths) for asks, paths in _ASIDES.items() if not re.search(asks, query)]
    for path, own in by_file.items():
        weight = ASIDE if any(aside.search(path) for aside in asides) else 1
        for place, chunk in enumerate(own):
            scores[chunk] = (scores[chunk] + FILE * totals[path] / best) * weight * REPEAT**place
    rows.sort(key=lambda row: (-tiers.get(row["id"], 0), -scores[row["id"]], row["path"]))
    return rows[:limit]


def _by_words(index: Index, query: str, most: int) -> dict[int, float]:
    """From 0 to 1."""
    spellings = {spelling for term in terms.of_query(query) for spelling in term.spellings}
    if not spellings:
        return {}
    rows = index.execute(
        "SELECT rowid, bm25(words, ?, ?, 1) AS score FROM words WHERE words MATCH ?"
        " ORDER BY score LIMIT ?",
        (SYMBOL_WEIGHT, PATH_WEIGHT, " OR ".join(map(words.quoted, sorted(spellings))), most),
    ).fetchall()
    return {chunk: score / rows[0][1] for chunk, score in rows}


def _by_names(index: Index, query: str, scores: dict[int, float], limit: int) -> dict[int, int]:
    """Adds to the scores. The tiers that it returns come before any score."""
    tiers: dict[int, int] = {}
    pieces = query.split()
    if len(pieces) == 1:
        name = query.strip().strip("`").removesuffix("()")
        scored = set(scores)
        for row in islice(names.mentions(index, name), max(CANDIDATES, limit)):
            tiers[row["id"]] = 1
        pattern, ids = words.whole(name), list(scored - tiers.keys())
        for row in index.execute(f"SELECT id, text FROM chunks WHERE id IN ({slots(ids)})", ids):
            if pattern.search(row["text"]):
                tiers[row["id"]] = 1
        tiers |= dict.fromkeys(names.defining_chunks(index, name)[:1000], 2)
        scores |= dict.fromkeys(tiers.keys() - scored, 0.0)
        return tiers
    # Among other words, only what prose lacks is taken for a name.
    spelled = dict.fromkeys(re.findall(r"\w+(?:(?:\.|::)\w+)*", query))
    for name in islice((one for one in spelled if re.search(r"[_.:]|[a-z][A-Z]", one)), 8):
        holders = names.defining_chunks(index, name)[:CANDIDATES]
        holders = holders or [row["id"] for row in islice(names.mentions(index, name), limit)]
        for chunk in holders:
            scores[chunk] = scores.get(chunk, 0) + NAMED
        if holders:
            tiers[max(holders, key=scores.__getitem__)] = 1
    return tiers
