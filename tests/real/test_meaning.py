"""Recall by meaning, with the real model."""

import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.bridge.client import Bridge
from tests.conftest import eventually
from tests.real.programs import TOOLS
from tests.vault import stand_in

pytestmark = pytest.mark.real

FACTS = ["Releases go out every Friday.", "The database is PostgreSQL.", "Indent with tabs."]


@pytest.fixture(autouse=True)
def real_model(home, kemory, monkeypatch):
    monkeypatch.delenv("KEMORY_EMBEDDING_MODEL")
    kemory("embeddings", TOOLS / "model")


def column(home, sql):
    with closing(sqlite3.connect(home / ".kemory" / "vault.db")) as database:
        return [row[0] for row in database.execute(sql)]


def best(bridge, query):
    return bridge.data("recall_memory", query=query)["items"][0]["content"]


def test_paraphrases_find_memories_and_captured_prompts(chat, home):
    with Bridge() as bridge:
        for fact in FACTS:
            bridge.data("store_memory", content=fact)
        assert best(bridge, "which weekday do we ship new versions") == FACTS[0]
        chat().say("Customers cannot get their money back").stop()
        assert len(column(home, "SELECT * FROM unembedded")) == 1  # A hook loads no model.
        assert "money back" in best(bridge, "refund problem")
    assert len(column(home, "SELECT record FROM vectors")) == 4


def test_another_model_rebuilds_the_vectors_under_a_running_bridge(kemory, home):
    (home / "tiny" / "onnx").mkdir(parents=True)
    for name, content in stand_in.files().items():
        (home / "tiny" / name).write_bytes(content)
    with Bridge() as bridge:
        for fact in [*FACTS, "a car"]:
            bridge.data("store_memory", content=fact)
        assert best(bridge, "vehicle") == "a car"
        assert "Indexed 4 memories" in kemory("embeddings", "tiny").stderr
        assert column(home, "SELECT length(vector) FROM vectors") == [3] * 4
        assert best(bridge, "automobile") == "a car"
        kemory("config", "set", "embedding-model", TOOLS / "model")
        assert best(bridge, "vehicle") == "a car"
        assert column(home, "SELECT length(vector) FROM vectors") == [384] * 4


def test_a_child_works_a_backlog_off_and_ends(kemory, home):
    with Bridge() as bridge:
        for n in range(200):
            bridge.data("store_memory", content=f"Ticket {n}", namespace=f"user:{n}")
    kemory("config", "set", "embedding-model", shutil.copytree(TOOLS / "model", home / "copy"))
    kemory("recall", "ticket")

    def children():
        lines = (" ".join(p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"]))
        return [line for line in lines if "search.meaning" in line and str(home) in line]

    eventually(lambda: len(column(home, "SELECT record FROM vectors")) == 200)
    eventually(lambda: not children())


def test_no_vector_of_purged_text_stays(kemory, home):
    with Bridge() as bridge:
        memory_id = bridge.data("store_memory", content=FACTS[0])["memory_id"]
        best(bridge, "shipping new versions on Friday")
        traces = column(home, "SELECT vector FROM vectors UNION SELECT signs FROM vectors")
        kemory("edit", memory_id, FACTS[1])
        best(bridge, "database")
        traces += column(home, "SELECT vector FROM vectors UNION SELECT signs FROM vectors")
        kemory("forget", memory_id, "--purge", "--yes")
        assert bridge.data("recall_memory", query="database")["items"] == []
        on_disk = b"".join(file.read_bytes() for file in (home / ".kemory").glob("vault.db*"))
    assert len(traces) == 4 and not any(trace in on_disk for trace in traces)


def test_a_contradiction_in_other_words_is_named():
    old = "API rate limit is 100 requests per minute."
    with Bridge() as bridge:
        for fact in (old, "The API is written in Go."):
            assert "similar" not in bridge.data("store_memory", content=fact)
        new = "The API allows 500 req/min per client (rate limit raised in March)."
        bridge.data("recall_memory", query="anything")  # Storing does not wait for the model.
        similar = bridge.data("store_memory", content=new)["similar"]
    assert [memory["content"] for memory in similar] == [old]
