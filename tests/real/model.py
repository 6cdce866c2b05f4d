"""A scripted model on loopback: it makes the given tool calls, one a request, then answers."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

FINAL_TEXT = "Scripted answer."


@dataclass(frozen=True)
class Shell:
    """Call the client's shell tool."""

    command: str


@dataclass(frozen=True)
class Mcp:
    """Call a tool of a configured MCP server, under whatever name the client gave it."""

    server: str
    tool: str
    arguments: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    """Call a tool by its exact name. A string is the input of a Responses free-form tool."""

    name: str
    arguments: Json | str
    namespace: str | None = None


@dataclass(frozen=True)
class Answer:
    """End the turn. The steps that follow are played if something makes the client go on."""


Step = Shell | Mcp | Tool | Answer


@dataclass(frozen=True)
class Request:
    """One POST the model server received."""

    path: str
    body: Json

    @property
    def tools(self) -> list[tuple[str | None, str]]:
        """(namespace, name) of every tool offered, in any of the four wire formats."""
        found = list(_tools(self.body.get("tools") or []))
        items = self.body.get("input")
        for item in items if isinstance(items, list) else []:
            found += _tools(item.get("tools") or [])  # Codex also adds tools as input items.
        return found

    @property
    def text(self) -> str:
        """Every string in the body, unescaped, one after another."""
        return "\n".join(_strings(self.body))


def _tools(entries: list[Json], namespace: str | None = None) -> Iterator[tuple[str | None, str]]:
    for entry in entries:
        if entry.get("type") == "namespace":
            yield from _tools(entry["tools"], entry["name"])
        elif "functionDeclarations" in entry:
            yield from _tools(entry["functionDeclarations"])
        elif name := entry.get("function", entry).get("name"):
            yield namespace, name


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)


_SHELL_TOOLS = {  # tool name -> the argument that holds the command
    "exec_command": "cmd",
    "Bash": "command",
    "run_shell_command": "command",
    "bash": "command",
}


def _resolve(step: Shell | Mcp | Tool, request: Request) -> Tool | None:
    """The call that plays ``step``, or None when the client does not offer such a tool."""
    if isinstance(step, Tool):
        return step
    for namespace, name in request.tools:
        if isinstance(step, Shell):
            if name in _SHELL_TOOLS:
                arguments = {_SHELL_TOOLS[name]: step.command}
                if name == "bash":
                    arguments["description"] = "Scripted command"
                return Tool(name, arguments, namespace)
        else:
            full = f"{namespace or ''}{name}".replace("-", "_")
            if step.server.replace("-", "_") in full and full.endswith(step.tool.replace("-", "_")):
                return Tool(name, step.arguments, namespace)
    return None


def _sse(events: Sequence[Json], *, named: bool) -> str:
    return "".join(
        (f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )


def _responses(call: Tool | None, n: int, tokens: int, stream: bool) -> str | Json:
    item: Json
    if call is None:
        content = [{"type": "output_text", "text": FINAL_TEXT, "annotations": []}]
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": content}
    else:
        item = {"id": f"fc_{n}", "call_id": f"call_{n}", "name": call.name}
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        if call.namespace:
            item["namespace"] = call.namespace
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    response = {"id": f"resp_{n}", "status": "completed", "output": [item], "usage": usage}
    events: list[Json] = [
        {"type": "response.created", "response": {"id": f"resp_{n}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
    return _sse(events, named=True) if stream else response


def _messages(call: Tool | None, n: int, tokens: int, stream: bool) -> str | Json:
    empty: Json
    if call is None:
        empty, stop = {"type": "text", "text": ""}, "end_turn"
        block, delta = empty | {"text": FINAL_TEXT}, {"type": "text_delta", "text": FINAL_TEXT}
    else:
        empty = {"type": "tool_use", "id": f"toolu_{n}", "name": call.name, "input": {}}
        block, stop = empty | {"input": call.arguments}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message: Json = {"id": f"msg_{n}", "type": "message", "role": "assistant"}
    message |= {"model": "scripted", "content": [], "stop_reason": None, "usage": usage}
    events: list[Json] = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    return (
        _sse(events, named=True) if stream else message | {"content": [block], "stop_reason": stop}
    )


def _gemini(call: Tool | None, n: int, tokens: int, stream: bool) -> str | Json:
    part: Json = {"text": FINAL_TEXT}
    if call:
        part = {"functionCall": {"id": f"call_{n}", "name": call.name, "args": call.arguments}}
    response = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "candidatesTokenCount": 1,
            "totalTokenCount": tokens + 1,
        },
    }
    return _sse([response], named=False) if stream else response


def _chat(call: Tool | None, n: int, tokens: int, stream: bool) -> str | Json:
    message: Json = {"role": "assistant", "content": None if call else FINAL_TEXT}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{n}", "type": "function", "function": function}
        ]
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    base = {"id": f"chat_{n}", "created": 0, "model": "scripted", "usage": usage}
    if not stream:
        return base | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunk = base | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return _sse([chunk], named=False) + "data: [DONE]\n\n"


_WIRES = {
    "/responses": _responses,
    "/messages": _messages,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
    "/chat/completions": _chat,
}


class ModelServer:
    """A loopback model that speaks OpenAI Responses and chat, Anthropic Messages and Gemini.

    A step whose tool the client does not offer stays in ``pending``, and the model answers with
    text. While the history holds the text ``too_long``, the reported usage fills the context
    window, which makes the client compact. Each answer takes ``seconds``.
    """

    def __init__(
        self, steps: Sequence[Step] = (), *, too_long: str | None = None, seconds: float = 0
    ) -> None:
        self.requests: list[Request] = []
        self.pending: list[Step] = list(steps)
        self._too_long = too_long
        self._lock = threading.Lock()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                time.sleep(seconds)
                self._send(answer(Request(self.path, json.loads(raw or "{}"))))

            def do_GET(self) -> None:
                self._send(None)

            def _send(self, reply: str | Json | None) -> None:
                stream = isinstance(reply, str)
                data = (reply if isinstance(reply, str) else json.dumps(reply or {})).encode()
                self.send_response(404 if reply is None else 200)
                self.send_header(
                    "Content-Type", "text/event-stream" if stream else "application/json"
                )
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(data)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> ModelServer:
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request: Request) -> str | Json | None:
        route = request.path.partition("?")[0]
        with self._lock:
            self.requests.append(request)
            if route.endswith(("/count_tokens", ":countTokens")):
                return {"input_tokens": 10, "totalTokens": 10}
            wire = next((wire for end, wire in _WIRES.items() if route.endswith(end)), None)
            if wire is None:
                return None
            step = self.pending[0] if self.pending and request.tools else None
            call = _resolve(step, request) if step and step != Answer() else None
            if call or step == Answer():
                del self.pending[0]
            stream = bool(request.body.get("stream")) or ":stream" in route
            serial = time.time_ns() // 1000  # Ids must stay unique when a session is resumed.
            is_full = self._too_long and request.tools and self._too_long in request.text
            return wire(call, serial, 900_000 if is_full else 10, stream)
