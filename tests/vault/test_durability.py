import itertools
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.bridge.client import Bridge


def store_until_killed(writer):
    """The texts that a bridge acknowledged before it was killed in mid-stream."""
    acknowledged = []
    bridge = Bridge()
    try:
        for n in itertools.count():
            acknowledged.append(bridge.data("store_memory", content=f"note {writer} {n}"))
            if n == 3:
                threading.Timer(random.Random(writer).uniform(0, 0.1), bridge.process.kill).start()
    except ValueError, OSError:
        bridge.process.wait()
    return [memory["content"] for memory in acknowledged]


def test_many_writers_killed_at_random_lose_nothing_acknowledged(kemory, home):
    with ThreadPoolExecutor(8) as pool:
        acknowledged = [text for texts in pool.map(store_until_killed, range(8)) for text in texts]
    stored = [memory["content"] for memory in kemory.json("export")]
    assert len(acknowledged) >= 32 and set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored))
    with sqlite3.connect(home / ".kemory/vault.db") as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM search_index").fetchone() == (len(stored),)


def test_a_vault_from_a_newer_release_is_refused_untouched(kemory, home):
    path = home / ".kemory/vault.db"
    with Bridge() as bridge:
        bridge.data("store_memory", content="x")
        database = sqlite3.connect(path)
        database.execute("PRAGMA user_version = 999")
        database.close()
        assert "newer kemory" in bridge.call("store_memory", content="y")["content"][0]["text"]
    before = path.read_bytes()
    assert "newer kemory" in kemory("remember", "z", status=1).stderr
    assert path.read_bytes() == before


def test_a_damaged_vault_is_named_and_left_alone(kemory, home):
    path = home / ".kemory/vault.db"
    path.parent.mkdir()
    path.write_bytes(b"not a database" * 100)
    assert "vault.db is damaged" in kemory("remember", "x", status=1).stderr
    assert kemory.hook("session-start", {}) == ""
    assert path.read_bytes() == b"not a database" * 100


def test_reads_do_not_wait_for_a_writer(kemory, home):
    kemory("remember", "Uses tabs.")
    writer = sqlite3.connect(home / ".kemory/vault.db", isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    payload = {"session_id": "s", "transcript_path": "t.jsonl", "source": "startup"}
    assert "Uses tabs." in kemory.hook("session-start", payload, env={"KEMORY_HOOK_TIMEOUT": "20"})
    assert kemory.json("recall", "tabs")["items"]
    writer.close()
