"""How often code search finds the right definition, on the model-labelled sets in bench/data.

While tuning, set BENCH_SPLIT=tuning: the held-out questions are then not run.
"""

import json
import math
import os
import re
import shutil
import sqlite3
from collections import defaultdict
from statistics import mean

from bench import repositories
from bench.harness import ROOT, Bench, Row, check

SPLITS = ("tuning", "held_out")
WINDOW = 40
DEPTH = 10
TOP = 5
BASELINE = "plain BM25"
OURS = {"kemory, words": False, "kemory, words and model": True}


def run(bench):
    chosen = os.environ.get("BENCH_SPLIT")
    check(not chosen or chosen in SPLITS, f"BENCH_SPLIT must be one of {SPLITS}")
    results = defaultdict(lambda: defaultdict(list))
    for file in sorted(ROOT.glob("bench/data/code-*.json")):
        language, labelled = file.stem.removeprefix("code-"), json.loads(file.read_bytes())
        repository = Bench(bench.programs, bench.home / language, bench.runs)
        tree = repositories.fetch(**labelled["source"])
        shutil.copytree(tree, repository.project, dirs_exist_ok=True)
        check_answers(repository.project, labelled["questions"])
        questions = [
            each for each in labelled["questions"] if not chosen or each["split"] == chosen
        ]
        for name, search in searches(repository):
            for question in questions:
                result = judge(search(question["text"]), question["answers"])
                result["groups"] = (language, question["kind"])
                results[question["split"]][name].append(result)
    for split, by_search in results.items():
        yield from rows(split, by_search)


def check_answers(project, questions):
    for answer in (answer for question in questions for answer in question["answers"]):
        lines = (project / answer["path"]).read_bytes().splitlines()
        check(1 <= answer["start_line"] <= answer["end_line"] <= len(lines), answer)
        check(answer["symbol"].split(".")[-1].encode() in lines[answer["start_line"] - 1], answer)


def searches(bench):
    yield BASELINE, plain_search(bench)
    yield "ripgrep", ripgrep_search(bench)
    for name, with_model in OURS.items():
        bench.use_model(with_model)
        bench.kemory("code", "index", *(["--embed"] if with_model else []))
        yield name, our_search(bench)


def words(query):
    return sorted(set(re.findall(r"\w+", query.lower())))


def window(path, number):
    return {"path": path, "start_line": number * WINDOW + 1, "end_line": (number + 1) * WINDOW}


def plain_search(bench):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE code USING fts5(path UNINDEXED, number UNINDEXED, text)")
    bench.run("rg", "--files-with-matches", "--sort=path", "", ".")
    for path in map(os.path.normpath, bench.stdout.splitlines()):
        lines = (bench.project / path).read_text("utf-8", "replace").split("\n")
        for number, start in enumerate(range(0, len(lines), WINDOW)):
            text = "\n".join(lines[start : start + WINDOW])
            database.execute("INSERT INTO code VALUES (?, ?, ?)", (path, number, text))

    def search(query):
        match = " OR ".join(f'"{word}"' for word in words(query))
        found = database.execute("SELECT path, number FROM code(?) ORDER BY rank", (match,))
        return [window(*each) for each in found.fetchmany(DEPTH)]

    return search


def ripgrep_search(bench):
    """Windows by how many of the query's words they hold, then by how often."""

    def search(query):
        # Short words match whole, or "a" and "is" would be found inside every name.
        patterns = [word if len(word) > 3 else rf"\b{word}\b" for word in words(query)]
        pattern = "|".join(sorted(patterns, key=len, reverse=True))
        bench.run("rg", "--ignore-case", "--only-matching", "--line-number", pattern, ".")
        matched = defaultdict(list)
        for line in bench.stdout.splitlines():
            path, number, word = line.rsplit(":", 2)
            matched[os.path.normpath(path), (int(number) - 1) // WINDOW].append(word.lower())
        ranked = sorted(matched, key=lambda at: (-len(set(matched[at])), -len(matched[at]), at))
        return [window(*each) for each in ranked[:DEPTH]]

    return search


def our_search(bench):
    def search(query):
        return bench.json("code", "search", query, "--limit", str(DEPTH))["items"]

    return search


def overlap(hit, answer):
    return (
        hit["path"] == answer["path"]
        and hit["start_line"] <= answer["end_line"]
        and answer["start_line"] <= hit["end_line"]
    )


def judge(hits, answers):
    """A hit earns at most one answer, and an answer is earned once."""
    left, ranks = list(answers), []
    for rank, hit in enumerate(hits[:DEPTH], 1):
        if answer := next((answer for answer in left if overlap(hit, answer)), None):
            left.remove(answer)
            ranks.append(rank)
    return {
        "ndcg": gain(ranks) / gain(range(1, len(answers) + 1)),
        "missed": not ranks or ranks[0] > TOP,
        # Long hits overlap more easily, so their length is shown beside the scores.
        "lengths": [hit["end_line"] - hit["start_line"] + 1 for hit in hits[:TOP]],
    }


def gain(ranks):
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def misses(results):
    return sum(result["missed"] for result in results)


def scores(results):
    ndcg = mean(result["ndcg"] for result in results)
    return f"{ndcg:.2f}, {1 - misses(results) / len(results):.0%}"


def rows(split, by_search):
    allowed = misses(by_search[BASELINE]) // 2
    for name, results in by_search.items():
        case, missed = f"{split}: {name}", misses(results)
        length = mean([length for result in results for length in result["lengths"]] or [0])
        figures = f"{scores(results)}; {missed} of {len(results)} missed; {length:.0f} lines a hit"
        row = Row(f"{case}, NDCG@{DEPTH} and top {TOP}", figures)
        if name in OURS:
            row.target, row.met = f"≤ {allowed} missed, half of {BASELINE}'s", missed <= allowed
        yield row
        for position, label in enumerate(("language", "kind")):
            groups = defaultdict(list)
            for result in results:
                groups[result["groups"][position]].append(result)
            parts = (f"{group} {scores(members)}" for group, members in groups.items())
            yield Row(f"{case}, by {label}", "; ".join(parts))
