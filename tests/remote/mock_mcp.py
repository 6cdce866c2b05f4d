"""What the mock vault answers over MCP."""

import json

from tests.remote.mock_server import Reply

TOOLS = {
    "kemory_store_memory": ["namespace", "content"],
    "kemory_recall_memory": [],
    "kemory_delete_memory": ["memory_id"],
    "kemory_list_namespaces": [],
}


def result(vault, request, method, params):
    if method == "tools/call":
        return _call_tool(vault, request, params["name"], params.get("arguments") or {})
    prefixes = ("kemory_", "s9nmem_") if vault.community else ("kemory_",)
    tools = [
        {"name": name.replace("kemory_", prefix), "description": name}
        | {"inputSchema": {"type": "object", "required": required}}
        for prefix in prefixes
        for name, required in TOOLS.items()
    ]
    said = {"role": "user", "content": {"type": "text", "text": "Recall."}}
    template = {"name": "memory", "uriTemplate": "kemory://memory/{id}"}
    return {
        "initialize": {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
            "serverInfo": {"name": "kemory", "version": "1"},
            "instructions": "Recall before you answer.",
        },
        "ping": {},
        "tools/list": {"tools": tools},
        "prompts/list": {"prompts": [{"name": "kemory_brief" if vault.community else "enhance"}]},
        "prompts/get": {"messages": [said]},
        "resources/list": {"resources": []},
        "resources/templates/list": {"resourceTemplates": [template]},
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": "A memory."}]},
        "completion/complete": {"completion": {"values": []}},
    }.get(method)


def _call_tool(vault, request, name, arguments):
    tools = {
        "store_memory": lambda: vault._store(request, arguments),
        "recall_memory": lambda: vault._find(request, arguments),
        "delete_memory": lambda: vault._delete(request, arguments["memory_id"]).status,
        "list_namespaces": lambda: vault._counts(request),
    }
    try:
        said, failed = tools[name.partition("_")[2]](), False
    except (KeyError, Reply) as error:
        said, failed = repr(error), True
    return {"content": [{"type": "text", "text": json.dumps(said)}], "isError": failed}
