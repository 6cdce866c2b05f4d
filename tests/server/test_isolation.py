"""Nobody sees or changes what is not theirs, by any route or tool."""

import json
import uuid
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

import pytest
from fastapi.routing import iter_route_contexts

from kemory.server import app
from kemory.server.accounts import teams, users
from kemory.server.options import Options
from kemory.server.store import open_store
from tests.server import probes
from tests.server.probes import API, OWN, WORD, send
from tests.server.running import Server

MEMORIES = f"{API}/memories"
VISIBILITIES = ("agent-private", "user-private", "team", "org-public")
PROJECT = {"X-Kemory-Project": quote(json.dumps({"keys": ["git:x/shop"], "name": "shop"}))}
TOPICS = {"task": "main", "message": "all"}
SEES = {
    "colleague": {"org-public"},
    "administrator": {"org-public"},
    "team reader": {"org-public", "team"},
    "stranger": set(),
    "author elsewhere": set(),
    "read-only key": {"org-public", "team", "user-private", "prompts"},
}
QUICK = ("colleague", "stranger", "read-only key")
VISITORS = [pytest.param(who, marks=() if who in QUICK else pytest.mark.real) for who in SEES]


@dataclass
class Target:
    audience: str  # A visibility, or "prompts".
    id: str
    mark: str  # In its text, earlier text, tag, namespace and rating.
    entries: dict[str, str]  # By kind, the ids of entries with the same audience and mark.

    @property
    def namespace(self):
        return f"user:{self.mark}"


class World:
    """An organisation in which Ada has written a record for each audience."""

    def __init__(self, server, database):
        self.server, self.database, self.org = server, database, f"org-{uuid.uuid4().hex[:8]}"
        self.ada = self.join("ada")
        self.me = self.ada.get(f"{API}/me").json()
        self.team = teams.add(database, "Platform", self.org)["team_id"]
        self.join_team("ada", can_write=True)
        self.targets = [self.write(audience) for audience in (*VISIBILITIES, "prompts")]

    def join(self, name, org=None, admin=False):
        email = f"{name}@{self.org}.example"
        key = users.add_user(self.database, email, org or self.org, admin=admin)["api_key"]
        return self.client(key)

    def join_team(self, name, can_write):
        email = f"{name}@{self.org}.example"
        teams.add_member(self.database, "Platform", email, can_write=can_write, org=self.org)

    def client(self, key):
        client = self.server.client(key)
        client.headers.update(PROJECT)
        return client

    def new_key(self, name, *scopes):
        declared = [{"scope": scope} for scope in scopes]
        return ok(
            self.ada.post(f"{API}/agents", json={"agent_name": name, "declared_scopes": declared})
        )

    def visitor(self, who):
        if who == "read-only key":
            return self.client(self.new_key("reader", "memory:read")["api_key"])
        if who in ("stranger", "author elsewhere"):
            return self.join("eve" if who == "stranger" else "ada", f"{self.org}-2", admin=True)
        client = self.join("bo", admin=who == "administrator")
        if who.startswith("team"):
            self.join_team("bo", can_write=who == "team writer")
        return client

    def write(self, audience):
        mark = f"mark{uuid.uuid4().hex[:10]}"
        draft = {"content": f"{WORD} {mark}", "namespace": f"user:{mark}", "pinned": True}
        draft |= {"metadata": {"tags": [mark]}, **placed(audience)}
        if audience != "org-public":  # Which an administrator may rightly redact.
            draft |= {"content": f"{WORD} {mark} ghp_{uuid.uuid4().hex}Ab1Z", "redact": False}
        memory = ok(self.ada.post(MEMORIES, json=draft))["memory_id"]
        ok(self.ada.put(f"{MEMORIES}/{memory}", json={"content": f"The {WORD} {mark}"}))
        ok(self.ada.post(f"{OWN}/memories/{memory}/rate", json={"rating": "up", "reason": mark}))
        gone = ok(self.ada.post(MEMORIES, json=draft))["memory_id"]
        ok(self.ada.delete(f"{MEMORIES}/{gone}"))
        return Target(audience, memory, mark, self.write_entries(audience, mark))

    def write_entries(self, audience, mark):
        text = f"{WORD} {mark}"
        fields = dict.fromkeys(("choice", "reason", "title", "error", "first_action"), text)
        each = {"content": text, "metadata": fields | {"from": "ada-1"}}
        each |= placed("user-private" if audience == "prompts" else audience)
        writes = [
            each | {"kind": kind, "state": state, "topic": TOPICS.get(kind, WORD)}
            for kind, state in probes.ENTRIES.items()
        ]
        written = ok(self.ada.post(f"{OWN}/entries", json={"writes": writes}))["items"]
        return {entry["kind"]: entry["memory_id"] for entry in written}

    def adas_rows(self):
        org, user = self.me["org_id"], self.me["user_id"]
        hers = "FROM records WHERE owner = ?"
        queries = [
            (f"SELECT * {hers}", f"{org} {user}"),
            (f"SELECT * FROM history WHERE record IN (SELECT seq {hers})", f"{org} {user}"),
            ("SELECT id, hash, status FROM api_keys WHERE user_id = ? AND org_id = ?", user, org),
        ]
        return [
            sorted(repr(tuple(row)) for row in self.database.run(sql, values))
            for sql, *values in queries
        ]


def placed(audience):
    if audience == "prompts":  # It asks to be public, and must not be.
        return {"visibility": "org-public", "metadata": {"capture": "auto"}}
    return {"visibility": audience, **({"team_id": "platform"} if audience == "team" else {})}


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json()


def aimed_at(target):
    place = {"memory_id": target.id, "namespace": target.namespace}
    aimed = probes.on_entries(target.entries) + probes.on_memory(target.id, target.namespace)
    return [(probe, place) for probe in aimed]


def every_probe(target, key):
    untargeted = [(probe, {}) for probe in probes.untargeted()]
    return untargeted + aimed_at(target) + [(probe, {"agent_id": key}) for probe in probes.on_key()]


def all_that_is_read(client):
    return "".join(send(client, probe)[1] for probe in probes.untargeted() if not probe.writes)


@pytest.fixture(scope="module")
def server(tmp_path_factory, database_url):
    options = ("--rate", 0, "--failure-rate", 0, "--toolsets", "all")
    with Server(tmp_path_factory.mktemp("server"), database_url, *options) as running:
        yield running


@pytest.fixture
def world(server):
    with closing(open_store(server.database)) as store, store.database() as database:
        yield World(server, database)


def test_every_route_and_tool_has_a_probe_that_works_for_the_author(world, monkeypatch, tmp_path):
    monkeypatch.setattr(app, "handed_over", lambda: Options(database=str(tmp_path / "routes.db")))
    served = app.create()
    served.state.store.close()
    routes = {
        f"{method} {route.path}".strip()
        for route in iter_route_contexts(served.routes)
        for method in set(route.methods or [""]) - {"HEAD"}
    }
    listed = ok(world.ada.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))
    tools = {tool["name"] for tool in listed["result"]["tools"]}
    aimed = every_probe(world.targets[1], world.new_key("spare")["agent_id"])
    unprobed = probes.PUBLIC | probes.MCP
    assert {probe.name for probe, _ in aimed} == (routes | tools) - unprobed

    seen = all_that_is_read(world.ada)
    assert all(target.mark in seen for target in world.targets)
    replies = [(probe.name, *send(world.ada, probe, **place)) for probe, place in aimed]
    assert [reply for reply in replies if reply[1] >= 300] == []


@pytest.mark.parametrize("who", VISITORS)
def test_a_visitor_sees_and_changes_only_what_they_may(world, who):
    visitor, key = world.visitor(who), world.new_key("spare")["agent_id"]
    before = world.adas_rows()
    hidden = [target for target in world.targets if target.audience not in SEES[who]]
    unused = {kind: str(uuid.uuid4()) for kind in probes.ENTRIES}
    nothing = Target("", str(uuid.uuid4()), "marknothing", unused)
    as_if_absent = [send(visitor, probe, **place)[0] for probe, place in aimed_at(nothing)]

    said = all_that_is_read(visitor)
    for target in world.targets:
        assert (target.id in said, target.mark in said) == (target not in hidden,) * 2, target

    for target in hidden:
        replies = [send(visitor, probe, **place) for probe, place in aimed_at(target)]
        assert [status for status, _ in replies] == as_if_absent, target
        said += "".join(text for _, text in replies)
    for probe, place in every_probe(nothing, key):
        if probe.writes:
            status, text = send(visitor, probe, **place)
            said += text
            is_refused = who == "read-only key" or "agent_id" in place
            assert status < 500 and (status >= 400 or not is_refused), (probe, text)
    for target in world.targets:
        if target not in hidden and who != "administrator":
            for probe, place in aimed_at(target):
                if not may_rate(who, target) or "rate" not in probe.name:
                    said += send(visitor, probe, **place)[1]

    said += all_that_is_read(visitor)
    assert [target for target in hidden if target.mark in said] == []
    assert world.adas_rows() == before
    assert "A request failed" not in world.server.log


@pytest.mark.real
@pytest.mark.parametrize("who", SEES)
def test_a_visitor_hears_only_the_events_that_they_may(world, who):
    visitor, heard = world.visitor(who), ""
    last = {
        "kind": "task",
        "state": probes.ENTRIES["task"],
        "topic": "main",
        "content": "The last one",
    }
    writer = world.ada if who == "read-only key" else visitor
    ok(writer.post(f"{OWN}/entries", json={"writes": [last]}))
    with visitor.stream("GET", "/events", headers={"Last-Event-ID": "2001-01-01"}) as stream:
        lines = stream.iter_lines()
        while "The last one" not in heard:
            heard += next(lines)
            assert ": ping" not in heard, "The stream fell silent."
    assert {target.audience for target in world.targets if target.mark in heard} == SEES[who]


def may_rate(who, target):
    return target.audience == "org-public" and who != "read-only key"


def test_a_revoked_key_or_none_gets_nothing(world):
    made = world.new_key("revoked", "memory:write")
    revoked = world.client(made["api_key"])
    ok(revoked.get(f"{API}/me"))
    ok(world.ada.post(f"{API}/agents/{made['agent_id']}/revoke"))
    before = world.adas_rows()
    for client in (revoked, world.client(None)):
        for probe, place in every_probe(world.targets[3], made["agent_id"]):
            assert send(client, probe, **place)[0] == 401, probe
        assert {client.post(path).status_code for path in probes.MCP} == {401}
    assert world.adas_rows() == before


def test_a_key_cannot_name_another_organisation(world):
    for who in ("stranger", "author elsewhere"):
        reply = world.visitor(who).get(
            f"{MEMORIES}/export", headers={"X-Organization-ID": world.me["org_id"]}
        )
        assert reply.status_code == 403


def test_only_a_teams_writers_rate_or_add_and_none_takes_a_record_away(world):
    bo, shared = world.visitor("team reader"), world.targets[2].id
    rate, draft = f"{OWN}/memories/{shared}/rate", {"content": "Mine", **placed("team")}
    assert bo.post(rate, json={"rating": "down"}).status_code == 403
    assert bo.post(MEMORIES, json=draft).status_code == 403
    assert bo.post(f"{OWN}/import", json=[draft]).status_code == 403
    world.join_team("bo", can_write=True)
    ok(bo.post(rate, json={"rating": "down"}))
    assert ok(bo.post(MEMORIES, json=draft))["team_id"] == world.team
    for visibility in ("user-private", "org-public"):
        assert bo.put(f"{MEMORIES}/{shared}", json={"visibility": visibility}).status_code == 403
    assert bo.delete(f"{MEMORIES}/{shared}?purge=true").status_code == 403


@pytest.mark.parametrize(
    ("audience", "who"), [("user-private", "colleague"), ("agent-private", "read-only key")]
)
def test_sharing_a_record_does_not_share_its_past(world, audience, who):
    target, visitor = world.targets[VISIBILITIES.index(audience)], world.visitor(who)
    cleaned = {"content": f"Open {WORD}", "namespace": "user:open", "metadata": {}}
    path = f"{MEMORIES}/{target.id}"
    ok(world.ada.put(path, json=cleaned | {"visibility": "org-public"}))
    ok(world.ada.put(path, json={"content": f"Still open {WORD}"}))
    said = all_that_is_read(visitor) + visitor.get(f"{path}/history").text
    assert f"Open {WORD}" in said and target.mark not in said
    assert target.mark in world.ada.get(f"{path}/history").text


def test_an_imported_id_neither_reveals_nor_blocks_anothers_record(world):
    bo, private, unused = world.visitor("colleague"), world.targets[1], str(uuid.uuid4())

    def imported(client, id, content, **more):
        row = {"memory_id": id, "content": content, "namespace": private.namespace, **more}
        return ok(client.post(f"{OWN}/import", json=[row]))

    guess = f"The {WORD} {private.mark}"
    right = imported(bo, private.id, guess, visibility="org-public")
    assert right == imported(bo, unused, "A wrong guess", visibility="org-public")
    ok(bo.put(f"{MEMORIES}/{private.id}", json={"content": "Bo's"}))
    assert ok(world.ada.get(f"{MEMORIES}/{private.id}"))["content"] == guess
    ok(world.ada.delete(f"{MEMORIES}/{private.id}?purge=true"))
    assert ok(bo.get(f"{MEMORIES}/{private.id}"))["content"] == "Bo's"

    assert [imported(world.ada, unused, "Ada's own")["added"] for _ in range(2)] == [1, 0]
    assert "Ada's own" in world.ada.get(f"{MEMORIES}/export").text


def test_an_idempotency_key_replays_nobody_elses_reply(world):
    same = {"json": {"content": "Same words"}, "headers": {"Idempotency-Key": "1"}}
    ids = [
        ok(one.post(MEMORIES, **same))["memory_id"]
        for one in (world.ada, world.visitor("colleague"))
    ]
    assert ids[0] != ids[1]
