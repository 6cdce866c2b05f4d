"""`mcp serve` in front of the hosted service and the community server."""

import json
import subprocess
import sys
import threading
import time
import uuid

import pytest

from tests.bridge.client import Bridge
from tests.remote.conftest import sign_in
from tests.remote.mock_mcp import TOOLS
from tests.remote.mock_server import Fault
from tests.remote.mock_vault import OTHER_ORG

SECRET = "ghp_" + "a1B2c3" * 6
META = "io.modelcontextprotocol/"
MODERN = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}
CHANGED = "notifications/tools/list_changed"
STREAM = {"Content-Type": "text/event-stream"}


def sent(vault, method):
    return [r for r in vault.sent("/mcp/v1") if r.body.get("method") == method]


def said(result):
    return " ".join(item["text"] for item in result["content"])


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def on_calls(vault, fault):
    vault.chaos = lambda r: fault(r) if (r.body or {}).get("method") == "tools/call" else None


@pytest.fixture
def bridge(vault):
    """One that has finished warming up."""
    with Bridge() as bridge:
        bridge.request("initialize", clientInfo={"name": "Zoë\r\nCode", "version": "2"})
        until(lambda: sent(vault, "resources/list"))
        yield bridge


@pytest.mark.parametrize("sse", [False, True])
def test_tools_prompts_resources_and_completions(vault, bridge, sse):
    vault.sse = sse
    assert bridge.request("initialize")["result"]["instructions"] == "Recall before you answer."
    assert bridge.tools() == list(TOOLS)
    bridge.call("store_memory", namespace="ops", content="Deploy on Fridays.")
    assert "Deploy on Fridays." in said(bridge.call("recall_memory", query="deploy"))
    for method, params, expected in [
        ("prompts/list", {}, "enhance"),
        ("prompts/get", {"name": "enhance"}, "Recall."),
        ("resources/list", {}, '"resources": []'),
        ("resources/templates/list", {}, "kemory://memory/{id}"),
        ("resources/read", {"uri": "kemory://memory/1"}, "A memory."),
        ("completion/complete", {}, '"values": []'),
    ]:
        assert expected in json.dumps(bridge.request(method, **params)["result"])
    assert bridge.request("nonsense")["error"]["code"] == -32601
    (hello,) = sent(vault, "initialize")
    assert hello.headers["User-Agent"] == "Zo---Code/2"
    assert hello.body["params"]["clientInfo"]["name"] == "Zoë\r\nCode"
    assert len({request.port for request in vault.requests}) <= 3 < len(vault.requests) - 6


def test_the_community_server(community):
    with Bridge() as bridge:
        assert bridge.tools() == list(TOOLS)
        stored = bridge.call("store_memory", namespace="ops", content=f"Use {SECRET}")
        assert not stored["isError"] and community.contents() == ["Use [REDACTED]"]
        prompt = bridge.request("prompts/get", name="kemory_brief")["result"]
        assert prompt["messages"][0]["content"]["text"] == "Recall."
        assert bridge.request("resources/list")["result"] == {"resources": []}


def test_what_may_be_stored_is_redacted_and_the_rest_survives(vault, bridge):
    ordinary = {"session_id": str(uuid.uuid4()), "user_confirmed": True, "ttl_seconds": 600}
    items = [{"content": f"Use {SECRET}<private> at home</private>.", "namespace": "auth-token"}]
    result = bridge.call("brand_new_tool", items=items, **ordinary)
    assert "redacted" in said(result)
    safe = [{"content": "Use [REDACTED].", "namespace": "auth-token"}]
    assert sent(vault, "tools/call")[0].body["params"]["arguments"] == ordinary | {"items": safe}

    assert "redacted" not in said(bridge.call("store_memory", content="Plain."))
    hidden = bridge.call("store_memory", content="<private>All of it.</private>")
    assert hidden["isError"] and vault.contents() == ["Plain."]

    query = {"query": "the <private> tag"}
    bridge.request("tools/call", name="kemory_recall_memory", arguments=query, _meta={"cwd": "/"})
    params = sent(vault, "tools/call")[-1].body["params"]
    assert params == {"name": "kemory_recall_memory", "arguments": query}


def test_a_secret_in_a_question_stays_on_this_machine(vault, bridge, kemory):
    question, page = f"who uses {SECRET}", {"page_token": "c2VxPTQyJmxpbWl0PTEw"}
    assert "redacted" in said(bridge.call("recall_memory", query=question, **page))
    arguments = sent(vault, "tools/call")[0].body["params"]["arguments"]
    assert arguments == {"query": "who uses [REDACTED]", **page}
    bridge.request("prompts/get", name="enhance", arguments={"prompt": question})
    kemory("recall", question)
    kemory("ask", question)
    bodies = [str(request.body) for request in vault.requests]
    assert sum("who uses [REDACTED]" in body for body in bodies) == 4
    assert not any(SECRET in body for body in bodies)


def test_a_write_that_may_have_arrived_is_not_repeated(vault, bridge):
    for count, fault in enumerate(
        [
            Fault(drop="after"),
            Fault(status=504, applied=True),
            Fault(status=503, applied=True, headers={"Retry-After": "0"}),
            Fault(status=200, applied=True, body=b"<html>"),
            Fault(status=200, applied=True, body=b'data: {"jsonrpc', headers=STREAM),
            Fault(status=200, applied=True, body=b": bye\n\n", headers=STREAM),
        ],
        1,
    ):
        on_calls(vault, lambda _, fault=fault: fault)
        result = bridge.call("store_memory", content=f"Fact {count}.")
        assert result["isError"] and "may have been made" in said(result)
        assert len(sent(vault, "tools/call")) == len(vault.memories) == count
    assert "may have" not in said(bridge.call("recall_memory"))


def test_calls_overlap_and_finish_after_the_input_ends_unless_cancelled(vault, bridge):
    stalls = {"slow": 0.5, "stuck": 600, "quick": 0}
    on_calls(vault, lambda r: Fault(stall=stalls[r.body["params"]["arguments"]["query"]]))
    ids = {
        query: bridge.start("tools/call", name="kemory_recall_memory", arguments={"query": query})
        for query in stalls
    }
    replies = [bridge.receive()]
    until(lambda: len(sent(vault, "tools/call")) == 3)
    bridge.cancel(ids["stuck"])
    replies += bridge.finish()
    assert {reply["id"] for reply in replies} == {ids["quick"], ids["slow"]}
    (stuck,) = (r for r in sent(vault, "tools/call") if "stuck" in str(r.body))
    (notice,) = sent(vault, "notifications/cancelled")
    assert notice.body["params"]["requestId"] == stuck.body["id"]


def test_a_deletion_drops_the_cached_brief(vault, bridge):
    from kemory.auth import account, environments
    from kemory.vault import cache

    cached = cache.Cache(account.current(environments.choose()))
    cached.write("brief-l4", "Deploy on Fridays.")
    bridge.call("delete_memory", memory_id=vault.add("Deploy on Fridays.")["memory_id"])
    bridge.finish()
    assert cached.read("brief-l4") is None


def test_signed_out_it_says_so_and_notices_a_login(vault, home):
    (home / ".kemory" / "credentials-team").unlink()
    with Bridge() as legacy, Bridge() as modern:
        legacy.request("initialize")
        (placeholder,) = legacy.request("tools/list")["result"]["tools"]
        assert "login" in placeholder["description"]
        assert "login" in said(legacy.call("store_memory", content="Early."))
        modern.request("tools/list", _meta=MODERN)
        wanted = {"toolsListChanged": True}
        subscription = modern.start("subscriptions/listen", notifications=wanted, _meta=MODERN)
        modern.notification("notifications/subscriptions/acknowledged")
        assert vault.requests == []

        sign_in(home, vault)
        legacy.notification(CHANGED)
        assert legacy.tools() == list(TOOLS)
        stamp = modern.notification(CHANGED)["params"]["_meta"]
        assert stamp == {META + "subscriptionId": subscription}


def test_an_outage_is_named_and_ends_without_a_restart(vault):
    vault.fail(status=502, times=None)
    with Bridge() as bridge:
        assert bridge.tools() == ["kemory_unreachable"]
        assert "502" in said(bridge.call("unreachable"))
        assert "may have" not in said(bridge.call("store_memory", content="Never sent."))
        vault.faults.clear()
        assert "kemory_store_memory" in said(bridge.call("unreachable"))
        bridge.notification(CHANGED)
        assert bridge.tools() == list(TOOLS)


def test_a_slow_vault_does_not_hold_up_the_opening(vault):
    release = threading.Event()
    vault.chaos = lambda _: release.wait(30) and None
    with Bridge() as bridge:
        assert "instructions" not in bridge.request("initialize")["result"]
        release.set()
        assert bridge.tools() == list(TOOLS)


def test_a_cached_list_is_served_offline_and_corrected_online(vault, bridge, home, monkeypatch):
    bridge.finish()
    old = list(TOOLS)
    monkeypatch.setitem(TOOLS, "kemory_ask", [])
    with Bridge() as bridge:
        if bridge.tools() == old:  # Unless a busy machine let the refresh get ahead.
            bridge.notification(CHANGED)
        assert bridge.tools() == list(TOOLS)
    vault.stop()
    with Bridge() as bridge:
        assert bridge.tools() == list(TOOLS)
        assert "No answer from the vault" in said(bridge.call("recall_memory"))
        sign_in(home, vault, active_org_id=OTHER_ORG)
        assert bridge.tools() == ["kemory_unreachable"]


def test_resources_that_appeared_since_the_last_start_are_announced(vault, bridge):
    bridge.finish()
    release, resources = threading.Event(), [{"name": "shop", "uri": "kemory://project/shop"}]

    def list_one(request):
        if (request.body or {}).get("method") != "resources/list":
            return None
        release.wait(30)
        reply = {"jsonrpc": "2.0", "id": request.body["id"], "result": {"resources": resources}}
        return Fault(status=200, body=reply)

    vault.chaos = list_one
    with Bridge() as bridge:
        assert bridge.request("resources/list")["result"] == {"resources": []}
        release.set()
        bridge.notification("notifications/resources/list_changed")
        assert bridge.request("resources/list")["result"] == {"resources": resources}


def test_a_warm_start_lists_the_tools_on_the_fast_lane(bridge):
    bridge.finish()
    # The warm-up is held back, since a busy machine could start it before the list is asked for.
    program = """
import os, sys
from kemory.__main__ import main
from kemory.bridge import proxy
proxy.ProxyBackend._keep_fresh = lambda self: None
sys.argv[1:] = ["mcp", "serve"]
main()
print(*sys.modules, file=sys.stderr)
"""
    requests = '{"id":1,"method":"initialize"}\n{"id":2,"method":"tools/list"}\n'
    other_lists = '{"id":3,"method":"prompts/list"}\n{"id":4,"method":"resources/list"}\n'

    def packages_for(requests):
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, input=requests, capture_output=True, text=True, check=True)
        assert "Recall before" in done.stdout and "kemory_store_memory" in done.stdout
        return {name.partition(".")[0] for name in done.stderr.split() if name[0] != "_"}

    assert not packages_for(requests) & {"typing", "json", "re"}
    packages = packages_for(requests + other_lists)
    assert packages - sys.stdlib_module_names <= {"kemory", "sitecustomize"}
    assert not packages & {"socket", "sqlite3"}


def test_our_prompts_stand_beside_the_vaults_and_draw_on_it(vault, bridge):
    names = [one["name"] for one in bridge.request("prompts/list")["result"]["prompts"]]
    assert names[0] == "enhance" and "plan" in names
    bridge.call("store_memory", namespace="shared", content="Deploy on Fridays.")
    asked = bridge.request("prompts/get", name="plan", arguments={"topic": f"deploy {SECRET}"})
    assert "Deploy on Fridays." in asked["result"]["messages"][0]["content"]["text"]
    assert SECRET not in repr([request.body for request in vault.requests])
