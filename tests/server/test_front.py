import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

MEMORIES = "/api/v1/memories"
JSON = {"Content-Type": "application/json"}
MARK = "zanzibar"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def user(server):
    return server.client(server.add_user(f"{uuid.uuid4().hex}@example.com"))


def store(user, content, headers=None, **fields):
    reply = user.post(MEMORIES, json={"content": content, **fields}, headers=headers)
    assert reply.status_code == 201, reply.text
    return reply.json()


def found(user, headers=None, **search):
    page = user.post(f"{MEMORIES}/search", json=search, headers=headers).json()
    return sorted(memory["content"] for memory in page["items"])


def project(name):
    return {"X-Kemory-Project": quote(json.dumps({"keys": [f"git:{name}"], "name": name}))}


def rpc(user, method, params=None, headers=None, path="/mcp/v1"):
    """As the original's bridge posts: no handshake and no version."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    return user.post(path, json=message, headers=headers).json()


def tool(user, name, headers=None, **arguments):
    params = {"name": f"kemory_{name}", "arguments": arguments}
    return rpc(user, "tools/call", params, headers)["result"]


def test_it_says_how_to_begin_and_answers_probes_without_a_key(server):
    assert "by words alone" in server.log and "add-user" in server.log
    nobody = server.client(None)
    assert nobody.get("/health/ready").status_code == 200
    about = nobody.get("/api/v1/server")
    assert about.json()["version"] == about.headers["X-Kemory-Server"]
    for path in ("/mcp", "/mcp/v1", MEMORIES):
        refusal = nobody.post(path, content="{")
        assert refusal.status_code == 401
        assert refusal.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_memorys_life(user):
    first = store(user, f"Deploy with {TOKEN}", {"X-Kemory-Author": "codex"}, pinned=True)
    assert TOKEN not in first["content"] and first["redacted"] and first["pinned"]
    assert first["source_agent_id"] == "codex"
    path = f"{MEMORIES}/{first['memory_id'][:8]}"
    assert user.put(path, json={"content": "Deploy on Fridays"}).json()["version"] == 2
    events = user.get(f"{path}/history").json()
    assert [event["event_type"] for event in events] == ["created", "updated"]
    store(user, "Never deploy at night")
    assert [m["content"] for m in user.get(f"{path}/similar").json()] == ["Never deploy at night"]
    assert len(user.post("/api/v1/ask", json={"query": "deploy"}).json()["items"]) == 2
    assert user.get("/api/v1/analytics/recall/summary").json()["recalls"] == 1
    assert user.get("/api/v1/analytics/recall/memories").json()["total_memories"] == 2
    assert user.delete(path).json()["status"] == "forgotten"
    assert user.get(path).status_code == 404
    assert user.get(path, params={"forgotten": True}).json()["status"] == "forgotten"


def test_export_has_only_active_memories_unless_asked(user):
    assert user.get(f"{MEMORIES}/export").json() == []
    old = store(user, "Port 80")
    store(user, "Port 443", supersedes=old["memory_id"])
    assert [m["content"] for m in user.get(f"{MEMORIES}/export").json()] == ["Port 443"]
    everything = user.get(f"{MEMORIES}/export?everything=true").json()
    assert [m["status"] for m in everything] == ["superseded", "active"]


def test_reads_span_all_projects_unless_one_is_named(user):
    store(user, "shop uses Redis", project("shop"))
    store(user, "blog uses Redis", project("blog"))
    store(user, "Likes tabs", namespace="user:a/b")
    assert found(user, project("shop"), query="Redis") == ["shop uses Redis"]
    assert found(user, query="Redis") == ["blog uses Redis", "shop uses Redis"]
    assert len(tool(user, "recall_memory", query="Redis")["structuredContent"]["items"]) == 2
    assert user.get("/api/v1/namespaces/user:a%2Fb/summary").json()["summary"] == "- Likes tabs"
    context = user.get("/api/v1/user/context").json()["namespaces"]
    assert {row["namespace"]: row["summary"] for row in context} == {
        "project:blog": "- blog uses Redis",
        "project:shop": "- shop uses Redis",
        "user:a/b": "- Likes tabs",
    }


def test_a_keyed_write_is_done_once(user):
    key = {"Idempotency-Key": "one"}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: store(user, "Once", key), range(6)))
    assert all(reply == replies[0] and not reply["dedup"] for reply in replies)
    assert user.post(MEMORIES, json={"content": "Twice"}, headers=key).status_code == 409

    target = replies[0]["memory_id"]
    for _ in range(2):
        rated = tool(user, "rate_memory", {"Idempotency-Key": "two"}, target_id=target, rating="up")
        assert rated["structuredContent"]["rating"] == "up"
    assert len(user.get(f"{MEMORIES}/{target}/history").json()) == 2


def test_a_search_by_meaning_alone_says_that_there_is_no_model(user):
    refused = user.post(f"{MEMORIES}/search", json={"query": "car", "search_mode": "dense"})
    assert refused.status_code == 400 and "no model" in refused.text


def test_only_an_import_may_be_large(user):
    body = b" " * (3 << 20) + b"[]"
    assert user.post("/api/v1/own/import", content=body).status_code != 413
    assert user.put(f"{MEMORIES}/import", content=body).status_code == 413


def test_a_refused_write_does_not_use_up_its_key(user):
    key = {"Idempotency-Key": "one"}
    assert user.post(MEMORIES, json={"content": " "}, headers=key).status_code == 400
    assert store(user, "Mended", key)["content"] == "Mended"


def test_a_purged_text_survives_in_no_reply_or_file(server, user):
    key = {"Idempotency-Key": "one"}
    path = f"{MEMORIES}/{store(user, 'The quokka ledger', key)['memory_id']}?purge=true"
    for _ in range(2):
        assert user.delete(path, headers={"Idempotency-Key": "two"}).json()["status"] == "purged"
    again = store(user, "The quokka ledger", key)
    assert (again["status"], again["content"], found(user)) == ("gone", "", [])
    for file in filter(lambda file: file.is_file(), server.home.rglob("*")):
        assert b"quokka" not in file.read_bytes(), file


ODD_VALUES = [
    rf'"{MARK}\ud800"',
    rf'"{MARK}\u0000"',
    f'"{MARK * 400}"',
    *("9" * 30, "9" * 5000, "1e999", "NaN", "-1"),
    "[" * 300 + "]" * 300,
    "[" * 100_000,
    rf'{{"{MARK}\u0000\ud800": [1e999]}}',
    rf'{{"{MARK}": {"9" * 400}, "capture": "auto", "project": [1]}}',
    rf'["{MARK}\u0000"]',
]


@pytest.mark.parametrize(
    ("path", "valid", "fields"),
    [
        (MEMORIES, "content", "content namespace metadata ttl_seconds occurred_at supersedes"),
        (f"{MEMORIES}/search", "query", "query namespace tags offset min_relevance"),
    ],
)
def test_odd_input_is_no_fault_and_is_not_echoed(server, user, path, valid, fields):
    for field in fields.split():
        for value in ODD_VALUES:
            reply = user.post(path, content=f'{{"{valid}": "x", "{field}": {value}}}', headers=JSON)
            assert reply.status_code < 500, (field, value[:50], server.log[-2000:])
            assert reply.is_success or MARK not in reply.text
    assert MARK not in server.log


def test_odd_input_to_mcp_is_no_fault(server, user):
    for value in ODD_VALUES:
        arguments = f'{{"content": "x", "metadata": {value}}}'
        params = f'{{"name": "kemory_store_memory", "arguments": {arguments}}}'
        body = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
        reply = user.post("/mcp", content=body, headers=JSON)
        assert reply.status_code < 500 and "server failed" not in reply.text, value[:50]
    assert MARK not in server.log


def test_logs_and_metrics_hold_nothing_that_was_sent(server, user):
    assert MARK not in user.get(f"/api/v1/namespaces/{MARK}%00/summary?q={MARK}").text
    assert user.get(f"{MEMORIES}/{MARK}").status_code == 422
    assert user.get(f"/{MARK}").status_code == 404
    assert user.get("/api/v1/namespaces", headers={"X-Kemory-Project": MARK}).status_code == 400
    assert "error" in rpc(user, MARK) and "error" in rpc(user, "tools/call", {"name": MARK})
    figures = user.get("/metrics").text
    assert 'route="/api/v1/memories/{memory_id}",status="422"' in figures
    assert 'route="/mcp/v1"' in figures
    for text in (figures, server.log):
        assert MARK not in text and user.headers["X-API-Key"] not in text


def test_a_large_body_or_a_foreign_page_is_refused(user):
    body = b" " * (2 * 1024 * 1024 + 1)
    for path in (MEMORIES, "/mcp"):
        assert user.post(path, content=body, headers=JSON).status_code == 413
        assert user.post(path, content=iter([body]), headers=JSON).status_code == 413
        assert user.post(path, json={}, headers={"Origin": "http://a.test"}).status_code == 403
    for host, origin, status in [
        ("localhost:1", "localhost:1", 200),
        ("localhost:1", "localhost:2", 403),
        ("a.test", "a.test", 403),
    ]:
        headers = {"Host": host, "Origin": f"http://{origin}"}
        assert user.get("/api/v1/me", headers=headers).status_code == status


def test_bare_mcp_posts_and_a_read_only_key(server, user):
    assert len(rpc(user, "tools/list", path="/mcp")["result"]["tools"]) >= 7
    stored = tool(user, "store_memory", {"User-Agent": "cursor/1.2"}, content="Use uv")
    assert stored["structuredContent"]["source_agent_id"] == "cursor"
    asked = {"agent_name": "reader", "declared_scopes": [{"scope": "memory:read"}]}
    reader = server.client(user.post("/api/v1/agents", json=asked).json()["api_key"])
    assert tool(reader, "store_memory", content="Use pip")["isError"]
    assert "Use uv" in tool(reader, "recall_memory")["content"][0]["text"]
    assert found(user) == ["Use uv"]


def test_a_traceback_is_logged_without_its_messages():
    import logging

    from kemory.server.logs import Discreet

    try:
        raise ValueError(MARK) from KeyError(MARK)
    except ValueError as error:
        record = logging.LogRecord("mcp", 40, "a.py", 1, MARK, (), (ValueError, error, None))
    line = Discreet().format(record)
    assert MARK not in line and "KeyError" in line and "test_front.py" in line


def test_a_field_or_filter_that_would_be_ignored_is_refused(user):
    dated = user.post(f"{MEMORIES}/search", json={"date_from": "2027-01-01"})
    assert dated.status_code == 422 and "date_from" in dated.text
    assert user.post(MEMORIES, json={"content": "Tagged", "tags": ["a"]}).status_code == 422
    assert user.post(MEMORIES, json={"content": "Shared", "team_id": "a"}).status_code == 400
    filtered = user.get(f"{MEMORIES}/export?namespace=user:notes")
    assert filtered.status_code == 400 and "everything" in filtered.text


def test_a_key_is_made_rotated_and_deleted_once_for_an_idempotency_key(server, user):
    def twice(method, path, **body):
        headers = {"Idempotency-Key": f"{method} {path}"}
        return [user.request(method, path, json=body, headers=headers) for _ in range(2)]

    made, again = twice("POST", "/api/v1/agents", agent_name="once")
    assert (made.status_code, again.status_code) == (201, 409)
    key = f"/api/v1/agents/{made.json()['agent_id']}"
    rotated, again = twice("POST", f"{key}/rotate-key")
    assert again.status_code == 409 and "keys rotate" in again.text
    assert server.client(rotated.json()["api_key"]).get("/api/v1/me").is_success
    assert [reply.json()["status"] for reply in twice("POST", f"{key}/revoke")] == ["revoked"] * 2
    assert [reply.status_code for reply in twice("DELETE", key)] == [204, 204]
