"""The toolsets' data, which behaves the same in the embedded vault and on our server."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from kemory import clock
from kemory.auth import environments
from kemory.errors import Conflict, Forbidden, NotFound, UsageError
from kemory.hook.destination import Destination
from kemory.project import Project
from kemory.toolsets import catalog, memory
from kemory.vault import open_vault
from tests.conftest import eventually
from tests.remote.background import kill_children, settle
from tests.server.relay import Relay
from tests.server.running import Server

SHOP, BLOG = (Project("", [f"name:{name}"], name) for name in ("shop", "blog"))
TOKEN = "ghp_" + "a1B2c3" * 6
TASK = {"kind": "task", "content": "Ship the invoices", "state": "open"}


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda project=SHOP: stack.enter_context(
            closing(open_vault(environments.choose(None), project))
        )


@pytest.fixture
def sign_in(server, monkeypatch):
    def as_a_new_user(org=None):
        monkeypatch.setenv("KEMORY_URL", server.url)
        monkeypatch.setenv("KEMORY_API_KEY", server.add_user(f"{uuid.uuid4().hex}@a.example", org))

    return as_a_new_user


@pytest.fixture(params=["embedded", "server"])
def vault(request, sign_in, opened):
    if request.param == "server":
        sign_in()
    return opened()


def read(entries, kind="task", **query):
    return entries.read({"kinds": [kind], **query})["items"]


def texts(entries, kind="task", **query):
    return [entry["content"] for entry in read(entries, kind, **query)]


def test_entries_are_queried_within_their_project(vault, opened):
    b, a, _ = vault.entries.write(
        [
            TASK | {"content": "b", "topic": "2"},
            TASK | {"content": "a", "topic": "1", "state": "done"},
            TASK | {"content": "mine", "topic": "3", "personal": True},
        ]
    )
    assert texts(vault.entries) == ["mine", "a", "b"]
    assert texts(vault.entries, order="topic", limit=1, offset=1) == ["b"]
    assert texts(vault.entries, states=["done"]) == texts(vault.entries, topics=["1"]) == ["a"]
    assert texts(vault.entries, after=b["seq"], order="oldest") == ["a", "mine"]
    assert texts(vault.entries, ids=[a["memory_id"][:8]]) == ["a"]
    assert texts(vault.entries, ids=[]) == []
    assert texts(opened(BLOG).entries) == ["mine"]
    with pytest.raises(NotFound):
        opened(BLOG).entries.write([{"id": a["memory_id"], "state": "open"}])


def test_a_batch_is_all_or_nothing_and_one_claim_wins(vault, opened):
    once = TASK | {"topic": "t", "unique": True}
    (task,) = vault.entries.write([once])
    with pytest.raises(Conflict):
        vault.entries.write([TASK, once])
    assert len(read(vault.entries)) == 1

    claim = [{"id": task["memory_id"], "if_version": 1, "state": "claimed"}]
    with ThreadPoolExecutor(4) as pool:
        claims = [pool.submit(one.entries.write, claim) for one in [opened() for _ in range(4)]]
    assert sorted(type(one.exception()).__name__ for one in claims) == [
        *["Conflict"] * 3,
        "NoneType",
    ]


def test_only_the_journal_is_recalled_and_nothing_holds_a_secret(vault):
    secret = {"content": f"invoices {TOKEN}", "topic": TOKEN, "metadata": {"why": [TOKEN]}}
    written = vault.entries.write([TASK | secret, TASK | secret | {"kind": "lesson"}])
    assert TOKEN not in json.dumps(written)
    for query in ("", "invoices"):
        assert [one["kind"] for one in memory.recall(vault, query=query)["items"]] == ["lesson"]
    with pytest.raises(Forbidden):
        memory.delete_memory(vault, written[0]["memory_id"])
    with pytest.raises(UsageError):
        memory.store(vault, "in its place", supersedes=written[0]["memory_id"])


def test_the_server_checks_and_redacts_too_and_writes_once(server):
    client = server.client(server.add_user("raw@a.example"))
    for bad in (
        1,
        {"kind": "memory", "content": "x"},
        {"kind": "task"},
        TASK | {"state": "A b"},
        TASK | {"new_id": "1"},
        TASK | {"ttl_seconds": "9"},
        TASK | {"owner": "x"},
    ):
        assert client.post("/api/v1/own/entries", json={"writes": [bad]}).status_code in (400, 422)
    for bad in ({}, {"kinds": ["memory"]}, {"kinds": ["task"], "order": "1"}):
        assert client.post("/api/v1/own/entries/read", json=bad).status_code in (400, 422)

    sent = {"json": {"writes": [TASK | {"topic": TOKEN}]}, "headers": {"Idempotency-Key": "k"}}
    first, again = (client.post("/api/v1/own/entries", **sent).json() for _ in range(2))
    assert first == again
    assert TOKEN not in json.dumps(first)


def test_colleagues_see_only_what_is_shared(sign_in, opened):
    sign_in("acme")
    private, _ = opened().entries.write([TASK, TASK | {"visibility": "org-public"}])
    sign_in("acme")
    assert [one["is_own"] for one in read(opened().entries)] == [False]
    with pytest.raises(NotFound):
        opened().entries.write([{"id": private["memory_id"], "state": "done"}])
    sign_in("other")
    assert read(opened().entries) == []


def test_an_expired_message_is_deleted(opened, monkeypatch):
    vault, now = opened(), clock.now
    vault.entries.write([{"kind": "message", "content": "hello", "ttl_seconds": 60}])
    monkeypatch.setattr(clock, "now", lambda plus_seconds=0: now(plus_seconds + 61))
    assert read(vault.entries, "message") == []
    vault.entries.write([TASK] * 2)
    assert "message" in [one["kind"] for one in vault.export()]  # The clock may be wrong.
    monkeypatch.setattr(clock, "WITNESSES", 1)
    vault.entries.write([TASK])
    assert [one["kind"] for one in vault.export()] == ["task"] * 3


def test_an_export_comes_back_whole(vault, kemory, tmp_path):
    task, _ = vault.entries.write([TASK | {"topic": "t"}, TASK | {"kind": "goal"}])
    vault.entries.write([{"id": task["memory_id"], "state": "done"}])
    exported = kemory.json("export")
    (tmp_path / "all.json").write_text(json.dumps(exported))
    elsewhere = ("--env", "embedded", "--home", tmp_path / "elsewhere")
    kemory(*elsewhere, "import", tmp_path / "all.json")
    assert kemory.json(*elsewhere, "export") == exported


def test_an_entry_is_shown_and_forgotten_by_its_id(opened, kemory):
    vault = opened()
    (task,) = vault.entries.write([TASK])
    assert TASK["content"] in kemory("show", task["memory_id"][:8]).stdout
    assert "it matches the records" in kemory("doctor", status=None).stdout
    kemory("forget", task["memory_id"], "--yes")
    assert read(vault.entries) == []


def test_hooks_read_and_write_while_the_server_is_away(server, sign_in, opened, home, monkeypatch):
    sign_in()
    monkeypatch.setenv("KEMORY_HOOK_TIMEOUT", "150")
    with Relay(server.url) as relay, ExitStack() as stack:
        stack.callback(kill_children, home)
        monkeypatch.setenv("KEMORY_URL", relay.url)
        vault = opened()
        (task,) = vault.entries.write([TASK])
        hook = stack.enter_context(closing(Destination(environments.choose(None))))
        assert read(hook.entries(SHOP)) == [task]

        settle(home)
        relay.faults += [503] * 50
        done = {"id": task["memory_id"], "state": "done"}
        hook.entries(SHOP).write([done, TASK | {"content": "Next"}])
        settle(home)
        assert texts(hook.entries(SHOP), states=["open"]) == ["Next"]

        relay.faults.clear()
        hook.entries(SHOP).write([TASK | {"content": "Last"}])
        eventually(lambda: texts(vault.entries, states=["open"]) == ["Last", "Next"])
        settle(home)
        assert read(hook.entries(SHOP)) == read(vault.entries)


@pytest.mark.real
def test_a_server_offers_the_toolsets_that_it_was_told_to(tmp_path):
    with Server(tmp_path / "server", None, "--toolsets", "journal") as server:
        asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        accept = {"Accept": "application/json, text/event-stream"}
        reply = server.client(server.add_user("a@a.example")).post(
            "/mcp", json=asked, headers=accept
        )
    offered = [tool.name for one in catalog.load(["memory", "journal"]) for tool in one.tools]
    assert [tool["name"] for tool in reply.json()["result"]["tools"]] == offered
