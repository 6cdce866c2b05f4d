"""`kemory server` against the Go original, the MCP SDK, the conformance suite and a fuzzer."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.conftest import FIXTURES, eventually
from tests.real.programs import system, tool
from tests.server.relay import Relay
from tests.server.running import Server

MEMORIES = "/api/v1/memories"


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture
def server(tmp_path, database_url):
    with Server(tmp_path / "server", database_url, "--rate", 0) as running:
        running.key = running.add_user("ada@example.com")
        yield running


def test_the_original_works_against_it(server, tmp_path):
    def original(*arguments, stdin="", **env):
        done = subprocess.run(
            [tool("original/bin/kemory"), "--env", "local", *arguments],
            input=stdin,
            env=os.environ | {"KEMORY_URL": server.url} | env,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr + server.log
        return done.stdout

    original("login", "--local", KEMORY_API_KEY=server.key)
    original("remember", "Staging runs on port 8443")
    assert "8443" in original("recall", "staging port")
    assert "8443" in original("export")
    for command in (["ls"], ["whoami"], ["namespaces"], ["stats"], ["ask", "staging"]):
        assert original(*command)

    fixtures = FIXTURES / "clients" / "claude-code"
    start = (fixtures / "session-start.json").read_text()
    assert "8443" in original("hook", "session-start", stdin=start)
    stop = json.loads((fixtures / "stop.json").read_text())
    stop["transcript_path"] = str(tmp_path / "transcript.jsonl")
    stop["hook_event_name"] = "SessionEnd"  # At a Stop it would wait for three prompts.
    typed = {"role": "user", "content": "Please move the invoice exporter to the new queue"}
    Path(stop["transcript_path"]).write_text(json.dumps({"type": "user", "message": typed}) + "\n")
    original("hook", "capture", stdin=json.dumps(stop))
    exported = server.client(server.key).get(f"{MEMORIES}/export").json()
    assert [one["kind"] for one in exported if "invoice exporter" in one["content"]] == ["prompts"]

    hello = {"protocolVersion": "2025-11-25", "clientInfo": {"name": "zed", "version": "1"}}
    requests = [
        ("initialize", hello | {"capabilities": {}}),
        ("tools/list", {}),
        ("tools/call", {"name": "kemory_recall_memory", "arguments": {"query": "staging"}}),
        ("prompts/list", {}),
    ]
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests)
    )
    replies = map(json.loads, original("mcp", "serve", stdin=lines).splitlines())
    results = {reply["id"]: reply["result"] for reply in replies}
    assert "dated notes" in results[0]["instructions"]
    assert "kemory_store_memory" in [one["name"] for one in results[1]["tools"]]
    assert "8443" in results[2]["content"][0]["text"]
    assert "plan" in [one["name"] for one in results[3]["prompts"]]


def test_the_sdk_client_works_in_both_eras(server):
    async def talk(mode):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.key}"}) as http:
            transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                assert len((await client.list_tools()).tools) >= 7
                await client.call_tool("kemory_store_memory", {"content": f"Spoke {mode}"})
                recalled = await client.call_tool("kemory_recall_memory", {"query": mode})
                assert f"Spoke {mode}" in recalled.content[0].text
                assert (await client.call_tool("kemory_store_memory", {})).is_error
                assert len((await client.list_prompts()).prompts) == 6
                prompt = await client.get_prompt("debug", {"topic": mode})
                assert f"Spoke {mode}" in prompt.messages[0].content.text
                return client.protocol_version

    assert [asyncio.run(talk(mode)) for mode in ("legacy", "auto")] == ["2025-11-25", "2026-07-28"]


def test_the_conformance_scenarios_that_need_no_tools_of_their_own(server):
    suite = [system("node"), tool("npm/node_modules/.bin/conformance"), "server"]
    with Relay(server.url) as relay:  # The suite cannot send a key.
        relay.added = {"X-API-Key": server.key}
        # The two SSE scenarios need a session, which this server does not keep.
        for scenario in ("server-initialize", "ping", "tools-list", "dns-rebinding-protection"):
            command = [*suite, "--url", f"{relay.url}/mcp", "--scenario", scenario]
            done = subprocess.run(command, capture_output=True, text=True, timeout=60)
            assert done.returncode == 0, done.stdout[-2000:]
            assert re.search(r"Passed: ([1-9])/\1", done.stdout), done.stdout[-2000:]


def test_schemathesis_finds_no_fault_and_the_document_is_true(server):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--header", f"X-API-Key: {server.key}", "--checks", checks, "--seed", "1"),
            *("--max-examples", "12", "--phases", "fuzzing"),
            *("--exclude-name", "GET /api/v1/agents"),  # With its own key's id, it would revoke it.
            *("--exclude-path", "/events"),  # It never ends.
        ],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    assert f"POST {MEMORIES} 201" in server.log and "A request failed" not in server.log
    assert "/rotate-key " in server.log and server.client(server.key).get("/api/v1/me").is_success


def test_two_workers_sum_their_metrics_and_finish_a_write_before_stopping(tmp_path, database_url):
    with Server(tmp_path / "server", database_url, "--workers", 2) as server:
        key = server.add_user("ada@example.com")
        user = server.client(key)
        with ThreadPoolExecutor(8) as pool:
            for _ in range(80):
                pool.submit(user.get, "/api/v1/me", headers={"Connection": "close"})
        counted = 'kemory_requests_total{method="GET",route="/api/v1/me",status="200"} 80.0'
        eventually(lambda: counted in user.get("/metrics").text)

        body, address = b'{"content": "Sent during shutdown"}', urlsplit(server.url)
        with socket.create_connection((address.hostname, address.port), 30) as slow:
            slow.sendall(
                f"POST {MEMORIES} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {key}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
                "Expect: 100-continue\r\n\r\n".encode()
            )
            assert b" 100 " in slow.recv(1000)
            server.process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(1.5)
            slow.sendall(body)
            assert b" 201 " in slow.recv(1000)
        assert server.process.wait(30) == 0


def test_rates_origins_and_the_issuers_metadata(tmp_path):
    issuer, public = "http://127.0.0.1:9/realm", "https://vault.example.com"
    options = ("--rate", 3, "--issuer", issuer, "--public-url", public, "--allow-origin", public)
    with Server(tmp_path / "s", None, *options, env={"KEMORY_SERVER_FAILURE_RATE": "2"}) as server:
        ada, bob = (server.client(server.add_user(f"{name}@example.com")) for name in "ab")
        replies = [server.client("kemory_stale").post("/mcp") for _ in range(3)]
        replies += [ada.get("/api/v1/me") for _ in range(4)]
        assert [reply.status_code for reply in replies] == [401, 401, 429, 200, 200, 200, 429]
        assert 1 <= int(replies[-1].headers["Retry-After"]) <= 60
        assert replies[-1].json()["detail"]["error"] == "rate_limit_exceeded"
        assert bob.get("/api/v1/me", headers={"Origin": public}).status_code == 200

        path = "/.well-known/oauth-protected-resource/mcp"
        assert f'resource_metadata="{public}{path}"' in replies[0].headers["WWW-Authenticate"]
        metadata = server.client(None).get(path).json()
        assert metadata["resource"] == f"{public}/mcp"
        assert metadata["authorization_servers"] == [issuer]
