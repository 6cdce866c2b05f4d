"""What each kind of database must do alike."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import pytest

from kemory import clock
from kemory.errors import UsageError
from kemory.project import Project
from kemory.server import idempotency, schema
from kemory.server.routes import memories
from kemory.server.store import CONNECTIONS, open_store
from kemory.vault.access import Viewer
from kemory.vault.migrations import RECORDS

DAY = 86_400


@pytest.fixture(scope="module")
def store(database_url, tmp_path_factory):
    with closing(open_store(database_url or str(tmp_path_factory.mktemp("store") / "db"))) as one:
        yield one


def vault_of(store, org):
    return store.vault(Viewer(org, "ada", "key"), Project("", [""]), "cli")


@pytest.fixture
def vault(store, request):
    with vault_of(store, request.node.name) as opened:
        yield opened


def found(vault, query, mode="fts", **more):
    search = {"query": query, "limit": 10, "offset": 0, "search_mode": mode, **more}
    return [memory["content"] for memory in vault.search(search)["items"]]


def test_words_are_found_alike(vault):
    queries = {
        "Deploying the café's résumé": ["deployed", "cafe", "RESUME"],
        "To be or not": ["or not"],
        "See src/billing.py and getUserById": ["billing", "get_user_by_id", "src/billing.py"],
        "Mail ops@example.com about v1.2e5 <b>x</b>": ["example", "2e5", "b"],
        "数据库迁移 Привет नमस्ते": ["迁移", "привет", "नमस्ते"],
    }
    for content in queries:
        vault.store({"content": content})
    for content, asked in queries.items():
        for query in asked:
            assert found(vault, query) == [content], query
    assert found(vault, "zz:* & !(yy | 'ww') <-> \\ %s $9 ?") == []


def test_the_longest_texts_are_indexed_to_their_end(vault):
    han = "".join(chr(0x4E00 + (n * n // 7 + n) % 20_000) for n in range(99_000))
    for number, filler in enumerate((han, "a b " * 24_000, "x" * 99_000)):
        content = f"{filler} tail{number}/end{number}"
        vault.store({"content": content})
        assert found(vault, f"tail{number}/end{number}", min_relevance=1) == [content]


def test_a_purge_inside_an_idempotent_write_leaves_no_row_with_the_text(vault):
    memory_id = vault.store({"content": "The zanzibar plan"})["memory_id"]
    vault.edit(memory_id, {"content": "The second zanzibar plan"})
    for _ in range(2):
        idempotency.once(vault, "key", b"purge", lambda: vault.purge(memory_id))
    for table in ("records", "history", "search_index", "idempotent_writes"):
        rows = vault.database.run(f"SELECT * FROM {table}")
        assert "zanzibar" not in repr([tuple(row) for row in rows])


def set_clock(monkeypatch, days_ahead, now=clock.now):
    monkeypatch.setattr(clock, "now", lambda plus_seconds=0: now(plus_seconds + days_ahead * DAY))


def test_a_retry_is_done_once_though_the_clock_jumped_ahead(store, vault, monkeypatch):
    monkeypatch.setattr(idempotency, "SWEEP_EVERY", 1)
    monkeypatch.setattr(clock, "WITNESSES", 5)
    memory_id = vault.store({"content": "Rated once"})["memory_id"]
    for number, days_ahead in enumerate((0, 3650, 3650, 0)):
        set_clock(monkeypatch, days_ahead)
        with vault_of(store, "busy neighbour") as other:
            for key in range(6):
                idempotency.once(other, f"{number} {key}", b"", dict)
        idempotency.once(vault, f"other {number}", b"", dict)
        idempotency.once(vault, "key", b"rate", lambda: vault.rate(memory_id, "up", ""))
    assert [one["rated_up"] for one in vault.export()] == [1]


def test_years_of_use_fill_no_table(database_url, tmp_path, request, monkeypatch):
    url = database_url and request.getfixturevalue("postgres").new_database()
    monkeypatch.setattr(idempotency, "SWEEP_EVERY", 1)
    monkeypatch.setattr(clock, "WITNESSES", 5)
    tables = re.findall(r"CREATE TABLE (\w+)", RECORDS + "".join(schema.MIGRATIONS))
    message = {"kind": "message", "content": "Hello", "ttl_seconds": 60}
    with closing(open_store(url or str(tmp_path / "db"))) as own, vault_of(own, "o") as vault:
        memory = vault.store({"content": "Kept"})
        sizes = []
        for step in range(60):
            set_clock(monkeypatch, step * 50)
            idempotency.once(vault, str(step), b"", lambda: vault.entries.write([message]))
            vault.note_recall("api", [memory], matched=True)
            vault.purge(vault.store({"content": f"Passing {step}"})["memory_id"])
            sizes.append(
                {
                    table: vault.database.value(f"SELECT count(*) FROM {table}")
                    for table in (*tables, "search_index", "unembedded", "vectors")
                }
            )
    assert sizes[29] == sizes[59] and sizes[59]["idempotent_writes"] and sizes[59]["recalls"]


def test_an_export_that_is_abandoned_frees_its_connection(store):
    for number in range(CONNECTIONS + 1):
        with vault_of(store, "exporter") as vault:
            vault.store({"content": f"Note {number}"})
            assert [one["content"] for one in islice(vault.export(), 1)] == ["Note 0"]


def test_writers_at_once_neither_double_a_memory_nor_lose_a_rating(store):
    def write(_):
        with vault_of(store, "racers") as vault:
            vault.rate(vault.store({"content": "Only once"})["memory_id"], "up", "")

    with ThreadPoolExecutor(CONNECTIONS + 4) as threads:
        list(threads.map(write, range(24)))
    with vault_of(store, "racers") as vault:
        assert [one["rated_up"] for one in vault.export()] == [24]


def test_a_database_is_a_path_or_a_known_url(home):
    for given in (f"sqlite:///{home}/a.db", f"sqlite://{home.as_uri()[7:]}/b.db", "~/c.db"):
        open_store(given).close()
    assert sorted(path.name for path in home.glob("*.db")) == ["a.db", "b.db", "c.db"]
    for given in ("mysql://u:hunter2@h/d", "postgres:/u:hunter2@h", "host=h password=hunter2"):
        with pytest.raises(UsageError, match="takes postgresql://") as refusal:
            open_store(given)
        assert "hunter2" not in str(refusal.value)


def test_a_write_deletes_no_expired_entry_of_another_organisation(store, monkeypatch):
    message, now = {"kind": "message", "content": "Hello", "ttl_seconds": 60}, clock.now
    for org in ("sweeper", "bystander"):
        with vault_of(store, org) as vault:
            vault.entries.write([message])
    monkeypatch.setattr(clock, "now", lambda plus_seconds=0: now(plus_seconds + 61))
    monkeypatch.setattr(clock, "WITNESSES", 0)
    with vault_of(store, "sweeper") as vault:
        vault.store({"content": "A witness of the time"})
        vault.entries.write([message | {"content": "Later"}])
        assert [one["content"] for one in vault.export()] == ["A witness of the time", "Later"]
    with vault_of(store, "bystander") as vault:
        assert [one["content"] for one in vault.export()] == ["Hello"]


def test_downloads_that_stall_hold_no_connection_and_end_whole(store, monkeypatch):
    monkeypatch.setattr(memories, "_PER_PAGE", 2)
    call = SimpleNamespace(vault=lambda: vault_of(store, "stallers"))
    notes = [f"Note {number}" for number in range(6)]
    with call.vault() as vault:
        for note in notes:
            vault.store({"content": note})
    downloads = [memories._exported(call, False) for _ in range(CONNECTIONS + 1)]
    for begun, rest in [(next(download), download) for download in downloads]:
        assert [one["content"] for one in json.loads(begun + "".join(rest))] == notes


def test_a_brief_merges_its_audiences_newest_first(vault):
    notes = ["org-public", "user-private", "agent-private", "org-public"]
    for number, visibility in enumerate(notes):
        vault.store({"content": f"Note {number}", "visibility": visibility})
    told = [one["content"] for one in vault.briefing([])["personal"]]
    assert told == ["Note 3", "Note 2", "Note 1", "Note 0"]
