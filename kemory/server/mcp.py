"""The toolsets over MCP's Streamable HTTP, by the official SDK. No session is kept."""

import json
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from kemory import __version__, text
from kemory.errors import UsageError
from kemory.server import failures, metrics
from kemory.server.calls import VaultCall
from kemory.toolsets import catalog
from kemory.toolsets.prompts import filling, library
from kemory.toolsets.tool import Tool
from kemory.vault.interface import Json

PATHS = ("/mcp/v1", "/mcp")

Context = ServerRequestContext[Any, Request]


def sessions(max_body: int, optional: list[str]) -> StreamableHTTPSessionManager:
    offered = [name for name in optional if name not in catalog.LOCAL]
    toolsets = catalog.load([catalog.ALWAYS_ON, *offered])
    tools = {tool.name: tool for toolset in toolsets for tool in toolset.tools}
    schemas = {name: tool.describe()["inputSchema"] for name, tool in tools.items()}
    prompts = library.shipped()
    server: Server[Any] = Server(
        "kemory",
        version=__version__,
        instructions=" ".join(toolset.instructions for toolset in toolsets),
        get_tool_input_schema=schemas.get,
        on_list_tools=partial(_list_tools, tools),
        on_call_tool=partial(_call_tool, tools),
        on_list_prompts=partial(_list_prompts, prompts),
        on_get_prompt=partial(_get_prompt, prompts),
    )
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=max_body
    )


async def _list_tools(
    tools: dict[str, Tool], _context: Context, _page: object
) -> types.ListToolsResult:
    described = [types.Tool.model_validate(tool.describe()) for tool in tools.values()]
    return types.ListToolsResult(tools=described)


async def _call_tool(
    tools: dict[str, Tool], context: Context, asked: types.CallToolRequestParams
) -> types.CallToolResult:
    tool = tools.get(asked.name)
    if tool is None:
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool. Use: {', '.join(tools)}.")
    try:
        result = await run_in_threadpool(_run, context, tool, asked.arguments or {})
    except Exception as error:
        said = text.well_formed(failures.explain(error)[1])
        result = {"content": [{"type": "text", "text": said}], "isError": True}
    metrics.tool_calls.labels(tool.name, "error" if result["isError"] else "ok").inc()
    return types.CallToolResult.model_validate(result)


async def _list_prompts(
    prompts: dict[str, library.Prompt], _context: Context, _page: object
) -> types.ListPromptsResult:
    described = [types.Prompt.model_validate(prompt.describe()) for prompt in prompts.values()]
    return types.ListPromptsResult(prompts=described)


async def _get_prompt(
    prompts: dict[str, library.Prompt], context: Context, asked: types.GetPromptRequestParams
) -> types.GetPromptResult:
    prompt, request = prompts.get(asked.name), context.request
    assert request is not None
    if prompt is None:
        raise MCPError(types.INVALID_PARAMS, f"Unknown prompt. Use: {', '.join(prompts)}.")
    try:
        result = await run_in_threadpool(
            filling.fill, prompt, asked.arguments or {}, VaultCall(request, b"").vault
        )
    except Exception as error:
        code = types.INVALID_PARAMS if isinstance(error, UsageError) else types.INTERNAL_ERROR
        raise MCPError(code, text.well_formed(failures.explain(error)[1])) from error
    return types.GetPromptResult.model_validate(result)


def _run(context: Context, tool: Tool, arguments: Json) -> Json:
    assert context.request is not None
    client = context.session.client_params
    sent = json.dumps([tool.name, arguments], sort_keys=True).encode()
    call = VaultCall(context.request, sent, client.client_info.name if client else "")
    if tool.effect != "reads":
        return tool.present(call.write(lambda vault: tool.run(vault, arguments)))
    with call.vault() as vault:
        return tool.call(vault, arguments)
