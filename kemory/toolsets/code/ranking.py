"""Ordering chunks: BM25 finds candidates, then names, paths and meaning weigh in."""

import re
import sqlite3
from collections.abc import Callable, Collection
from itertools import islice

from kemory.toolsets.code import bm25, names, words
from kemory.toolsets.code.store import Index
from kemory.vault.database import slots

# Given the candidates so far, the similarity to the query of those and of the nearest others.
Similarities = Callable[[Collection[int]], dict[int, float]]

CANDIDATES = 150
MOST_DEFINITIONS = 1000
NAMED = 0.3  # For a definition that the query names among other words.
FILE = 0.3  # For the file whose best chunks together score highest.
MEANING = 2.0  # For the nearest chunk, where the best by words has 1.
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
    scores = bm25.best(index, query, max(CANDIDATES, limit))
    if similarities and (near := similarities(scores)):
        low, high = min(near.values()), max(near.values())
        for chunk, similarity in near.items():
            scores[chunk] = scores.get(chunk, 0) + MEANING * (similarity - low) / (high - low or 1)
    if len(query.split()) == 1:
        tiers = _by_one_name(index, query.strip("`").removesuffix("()") or query, scores, limit)
    else:
        tiers = _by_names(index, query, scores, limit)
    rows = _rows(index, scores)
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
    rows.sort(key=lambda row: (-scores[row["id"]], row["path"]))
    # Copies of one passage must not crowd out the others.
    originals = {row["text"]: row["id"] for row in reversed(rows)}
    rows.sort(key=lambda row: (-tiers.get(row["id"], 0), originals[row["text"]] != row["id"]))
    return rows[:limit]


def _by_one_name(index: Index, name: str, scores: dict[int, float], limit: int) -> dict[int, int]:
    """Adds to the scores. The tiers that it returns come before any score."""
    defining = names.defining_chunks(index, name)[:MOST_DEFINITIONS]
    mentions = [row["id"] for row in islice(names.mentions(index, name), max(CANDIDATES, limit))]
    for chunk in (*defining, *mentions):
        scores.setdefault(chunk, 0)
    rows, whole = _rows(index, scores), words.whole(name)
    spelled = [row["id"] for row in rows if whole.search(row["text"])]
    # A definition in another case is likely meant, but must not push the exact spelling out.
    last = words.whole(names.dotted(name).rpartition(".")[2])
    exact = {row["id"] for row in rows if last.search(row["text"])}.intersection(defining)
    tiers = dict.fromkeys([*spelled, *defining], 1)
    return tiers | dict.fromkeys(exact or sorted(spelled, key=scores.__getitem__)[-1:], 2)


def _by_names(index: Index, query: str, scores: dict[int, float], limit: int) -> dict[int, int]:
    """The same for each name among other words: only what prose lacks is taken for one."""
    tiers: dict[int, int] = {}
    spelled = dict.fromkeys(re.findall(r"\w+(?:(?:\.|::)\w+)*", query))
    for name in islice((one for one in spelled if re.search(r"[_.:]|[a-z][A-Z]", one)), 8):
        holders = names.defining_chunks(index, name)[:CANDIDATES]
        holders = holders or [row["id"] for row in islice(names.mentions(index, name), limit)]
        for chunk in holders:
            scores[chunk] = scores.get(chunk, 0) + NAMED
        if holders:
            tiers[max(holders, key=scores.__getitem__)] = 1
    return tiers


def _rows(index: Index, chunks: Collection[int]) -> list[sqlite3.Row]:
    ids = list(chunks)
    return index.execute(f"SELECT * FROM chunks WHERE id IN ({slots(ids)})", ids).fetchall()
