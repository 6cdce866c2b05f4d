"""`mcp serve` between the official SDK's client and its server."""

import asyncio
import json
import os
import socket
import threading
from types import SimpleNamespace
from typing import Annotated

import pytest

from tests.bridge.client import Bridge
from tests.conftest import KEMORY
from tests.remote.conftest import sign_in
from tests.remote.test_proxy import SECRET, said, until


def make_server(cancelled):
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.types import ToolAnnotations
    from pydantic import Field

    server = MCPServer("vault", instructions="Recall first.", log_level="CRITICAL")
    in_header = Field(json_schema_extra={"x-mcp-header": "Region"})

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def kemory_echo(text: str, region: Annotated[str, in_header] = "") -> str:
        return text + region

    @server.tool()
    async def kemory_wait(context: Context) -> str:
        await context.report_progress(1, 2)
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()
        return "Late."

    @server.prompt()
    def enhance(request: str) -> str:
        return f"Improve: {request}"

    @server.resource("kemory://memory/{id}")
    def memory(id: str) -> str:
        return f"Memory {id}"

    return server


@pytest.fixture(params=["sessions", "stateless", "modern"])
def upstream(request, home):
    import uvicorn
    from starlette.responses import JSONResponse

    seen = SimpleNamespace(kind=request.param, requests=[], expired=set(), community=False)
    seen.cancelled = threading.Event()
    app = make_server(seen.cancelled).streamable_http_app(
        streamable_http_path="/mcp/v1", stateless_http=seen.kind == "stateless"
    )

    async def front(scope, receive, send):
        answer = app
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            seen.requests.append((scope["method"], headers.get("mcp-session-id")))
            if seen.kind == "modern" and "mcp-method" not in headers:
                error = {"code": -32022, "message": "Unsupported protocol version"}
                answer = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
            elif headers.get("mcp-session-id") in seen.expired:
                answer = JSONResponse({}, 404)
        await answer(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        seen.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(front, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        until(lambda: server.started)
        sign_in(home, seen)
        yield seen
        server.should_exit = True
        thread.join(10)


def test_each_era_of_client_reaches_each_kind_of_server(upstream):
    from mcp import Client, StdioServerParameters

    bridge = StdioServerParameters(command=str(KEMORY), args=["mcp", "serve"], env=dict(os.environ))

    async def converse(mode, version):
        async with Client(bridge, mode=mode) as client:
            assert client.protocol_version == version
            assert (await client.list_tools()).tools[0].name == "kemory_echo"
            arguments = {"text": f"{SECRET}\u2028", "region": "Zürich"}
            echoed = await client.call_tool("kemory_echo", arguments)
            assert echoed.structured_content == {"result": "[REDACTED]\u2028Zürich"}
            prompt = await client.get_prompt("enhance", {"request": "it"})
            assert prompt.messages[0].content.text == "Improve: it"
            assert len((await client.list_resource_templates()).resource_templates) == 1
            assert (await client.read_resource("kemory://memory/7")).contents[0].text == "Memory 7"
            return client.instructions

    asyncio.run(converse("legacy", "2025-11-25"))
    assert asyncio.run(converse("auto", "2026-07-28")) == "Recall first."


def test_progress_cancellation_and_sessions(upstream):
    with Bridge() as bridge:
        # Before any list, so that the bridge has to find out about the header.
        assert said(bridge.call("echo", text="Near ", region="Bern")) == "Near Bern"
        id = bridge.start("tools/call", name="kemory_wait", _meta={"progressToken": "p"})
        progress = bridge.notification("notifications/progress")["params"]
        assert progress == {"progressToken": "p", "progress": 1, "total": 2}
        bridge.cancel(id)
        assert upstream.cancelled.wait(30)

        upstream.expired.update(session for _, session in upstream.requests if session)
        assert said(bridge.call("echo", text="Again")) == "Again"
        assert f'"id": {id}' not in json.dumps(bridge.finish())
    if upstream.kind == "sessions":
        (ended,) = (session for method, session in upstream.requests if method == "DELETE")
        assert upstream.expired and ended not in upstream.expired
