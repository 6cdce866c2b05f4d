import asyncio
import json
import os

import pytest

from tests.bridge.client import Bridge
from tests.conftest import FIXTURES, KEMORY

TOKEN = "ghp_" + "a1B2c3" * 6
META = "io.modelcontextprotocol/"


@pytest.fixture
def bridge():
    with Bridge() as bridge:
        yield bridge


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_in_both_eras(mode, version):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=str(KEMORY), args=["mcp", "serve"], env=dict(os.environ))

    async def converse():
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == version
            assert "Recall" in client.instructions
            assert "kemory_store_memory" in [t.name for t in (await client.list_tools()).tools]
            fact = {"content": "Deploy on Fridays.", "metadata": {"tags": ["ops"]}}
            await client.call_tool("kemory_store_memory", fact)
            found = await client.call_tool("kemory_recall_memory", {"query": "deploy"})
            (item,) = found.structured_content["items"]
            assert item | fact == item

    asyncio.run(converse())


@pytest.mark.parametrize(
    "recording", sorted(FIXTURES.glob("clients/*/mcp-first*")), ids=lambda p: p.parent.name + p.stem
)
def test_recorded_clients_get_one_answer_to_each_request(kemory, recording):
    sent = [json.loads(line) for line in recording.read_text().splitlines()]
    requests = [message for message in sent if "id" in message and "method" in message]
    out = kemory("mcp", "serve", stdin=recording.read_text()).stdout
    replies = [json.loads(line) for line in out.splitlines()]
    assert [reply["id"] for reply in replies] == [request["id"] for request in requests]
    for request, reply in zip(requests, replies, strict=True):
        if request["method"] in ("initialize", "server/discover", "tools/list"):
            assert "result" in reply


def test_the_tool_list_is_small_and_only_deletion_is_destructive(bridge):
    tools = bridge.request("tools/list")["result"]["tools"]
    assert len(tools) <= 8 and len(json.dumps(tools)) <= 6000
    destructive = [tool["name"] for tool in tools if tool["annotations"]["destructiveHint"]]
    assert destructive == ["kemory_delete_memory"]
    assert not any(tool["annotations"]["openWorldHint"] for tool in tools)


def test_every_tool(make_repo):
    with Bridge(cwd=make_repo("shop")) as bridge:
        bridge.request("initialize", clientInfo={"name": "codex-mcp-client"})
        stored = bridge.call("store_memory", content=f"Deploy with {TOKEN}", namespace=None)
        assert "redacted" in stored["content"][0]["text"] and TOKEN not in json.dumps(stored)
        id = stored["structuredContent"]["memory_id"]
        assert "Deploy with" in bridge.data("get_context")["context"]
        assert id in bridge.data("get_context", topic="deploy")["context"]
        assert bridge.data("list_namespaces")["items"][0]["namespace"] == "project:shop"
        bridge.data("rate_memory", target_id=id[:8], rating="down", reason=f"not {TOKEN}")
        events = bridge.data("get_history", memory_id=id)["items"]
        assert [(e["event_type"], e["actor_id"], e["reason"]) for e in events] == [
            ("created", "codex", None),
            ("rated_down", "codex", "not [REDACTED]"),
        ]
        bridge.data("delete_memory", memory_id=id)
        assert bridge.data("recall_memory", query="deploy")["items"] == []


def test_outside_a_repository_an_agent_sees_no_project(kemory, bridge, make_repo):
    kemory("remember", "Deploy on Fridays.", cwd=make_repo("shop"))
    assert bridge.data("recall_memory", query="deploy")["items"] == []
    assert len(bridge.data("recall_memory", query="deploy", all_projects=True)["items"]) == 1


def test_bad_arguments_are_explained_to_the_model(bridge):
    for tool, arguments, cause in [
        ("store_memory", {}, "content is required"),
        ("store_memory", {"content": 5}, "string"),
        ("store_memory", {"content": TOKEN, "redact": False}, "no 'redact'"),
        ("store_memory", {"content": "x", "metadata": {"tags": "a"}}, "list"),
        ("store_memory", {"content": "x", "metadata": {"n": float("nan")}}, "NaN"),
        ("delete_memory", {"memory_id": "a", "purge": True}, "no 'purge'"),
        ("recall_memory", {"limit": True}, "integer"),
        ("rate_memory", {"target_id": "a", "rating": "meh"}, "up, down"),
    ]:
        result = bridge.call(tool, **arguments)
        assert result["isError"] and cause in result["content"][0]["text"]


def test_bad_messages_do_not_end_the_session(bridge):
    future = {META + "protocolVersion": "2099-01-01", META + "clientCapabilities": {}}
    for message, code in [
        (b"{oops", -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'"' + b"x" * (40 << 20) + b'"', -32600),
        ({"id": 1}, -32600),
        ({"id": 1, "method": "nonsense"}, -32601),
        ({"id": 1, "method": "tools/call", "params": {"name": "nonsense"}}, -32602),
        ({"id": 1, "method": "tools/list", "params": {"_meta": future}}, -32022),
    ]:
        bridge.send(message)
        assert bridge.receive()["error"]["code"] == code
    bridge.send(b'\xef\xbb\xbf {"id": 1, "method": "ping"}\r')
    assert bridge.receive()["result"] == {}
    assert bridge.data("store_memory", content="lone \ud800 half")["content"] == "lone ? half"


def test_damaged_settings_leave_the_memory_tools_and_say_so(kemory, home):
    kemory("remember", "Uses tabs.")
    damaged = '{"toolsets": "models", "embedding-model": "no'
    (file := home / ".kemory/config.json").write_text(damaged)
    with Bridge(env={"KEMORY_EMBEDDING_MODEL": ""}) as bridge:
        told = bridge.request("initialize")["result"]["instructions"]
        assert "config.json" in told and "doctor --fix" in told and "Recall before" in told
        assert len(bridge.tools()) == 7
        bridge.data("store_memory", content="Deploys on Fridays.")
        assert bridge.data("recall_memory", query="tabs")["items"][0]["content"] == "Uses tabs."
        context = bridge.data("get_context")["context"]
        assert "Uses tabs." in context and "config.json" in context
    assert file.read_text() == damaged
