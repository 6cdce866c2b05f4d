"""How often the right note comes back, on the model-labelled sets in bench/data."""

import json
import re
import sqlite3

from bench.harness import ROOT, Row

SILENT_SHARE = 0.95
DEPTHS = (1, 3, 10)


def run(bench):
    for name in ("tuning", "held-out"):
        labelled = json.loads((ROOT / f"bench/data/coding-{name}.json").read_bytes())
        bench.env["KEMORY_HOME"] = str(bench.home / name)
        bench.use_model(False)
        bench.load({"content": n["text"], "metadata": {"id": n["id"]}} for n in labelled["notes"])
        yield score(f"{name}: plain FTS5", labelled, plain_search(labelled["notes"]))
        for label in ("words", "words and model"):
            bench.use_model(label != "words")
            with bench.bridge() as bridge:
                yield score(f"{name}: {label}", labelled, our_search(bridge))
        yield from prompts(bench, name, labelled)


def plain_search(notes):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(id UNINDEXED, text, tokenize=porter)")
    database.executemany("INSERT INTO notes VALUES (:id, :text)", notes)

    def search(query):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        rows = database.execute("SELECT id FROM notes(?) ORDER BY rank", (match,))
        return [id for (id,) in rows]

    return search


def our_search(bridge):
    def search(query):
        page = bridge.call("kemory_recall_memory", query=query)["structuredContent"]
        return [memory["metadata"]["id"] for memory in page["items"]]

    return search


def recall_at(depths, labelled, search):
    results = [(search(each["text"]), set(each["answers"])) for each in labelled["questions"]]
    answerable = [(found, answers) for found, answers in results if answers]
    return [
        sum(len(answers & set(found[:depth])) / len(answers) for found, answers in answerable)
        / len(answerable)
        for depth in depths
    ]


def score(name, labelled, search):
    recalls = recall_at(DEPTHS, labelled, search)
    return Row(f"{name}, recall at 1, 3 and 10", ", ".join(f"{each:.2f}" for each in recalls))


def prompts(bench, name, labelled):
    texts = {note["id"]: note["text"] for note in labelled["notes"]}
    silent, right = [], []
    for number, prompt in enumerate(labelled["prompts"]):
        bench.hook("prompt", session_id=f"s{number}", prompt=prompt["text"])
        reply = bench.stdout and json.loads(bench.stdout)["hookSpecificOutput"]["additionalContext"]
        if prompt["answers"]:
            right.append(any(texts[id] in reply for id in prompt["answers"]))
        else:
            silent.append(not reply)
    share = sum(silent) / len(silent)
    case = f"{name}: prompt hook"
    target = f"≥ {SILENT_SHARE:.0%}"
    yield Row(f"{case}, silent if unrelated", f"{share:.0%}", "", target, share >= SILENT_SHARE)
    yield Row(f"{case}, right if related", f"{sum(right) / len(right):.0%}")
