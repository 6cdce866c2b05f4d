"""The three ways in which a vault speaks MCP. Each is opened once, then serves many threads."""

import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from kemory import __version__
from kemory.bridge import protocol
from kemory.bridge.backend import Request
from kemory.bridge.protocol import META, RpcError
from kemory.bridge.upstream import headers
from kemory.bridge.upstream.exchange import Exchange, read_json, read_text
from kemory.errors import KemoryError
from kemory.vault.connection import Connection
from kemory.vault.interface import Json

PATH = "/mcp/v1"
_NOTICE_TIMEOUT_S = 5
_GOODBYE_TIMEOUT_S = 1


class Dialect(ABC):
    def __init__(self, connection: Connection, client: Json, on_change: Callable[[], None]) -> None:
        self.connection = connection
        self.client = {"name": "kemory-cli", "version": __version__} | client
        self.on_change = on_change
        self.capabilities: Json = {}
        self.instructions = ""
        self.session_id = ""
        agent = f"{self.client['name']}/{self.client['version']}"
        self.headers = {"User-Agent": "".join(c if "!" <= c <= "~" else "-" for c in agent[:200])}

    @abstractmethod
    def open(self, timeout: float) -> None: ...

    @abstractmethod
    def ask(self, exchange: Exchange, tool: Json) -> Json:
        """The result of the exchange's request. `tool` is the one that it calls, if any."""

    def usable(self, tools: list[Json]) -> list[Json]:
        return tools

    def close(self) -> None:
        if self.session_id:
            with suppress(KemoryError):
                self.connection.send(
                    "DELETE", PATH, headers=self.headers, timeout=_GOODBYE_TIMEOUT_S, writes=True
                )

    def _adopt(self, opening: Json) -> None:
        self.capabilities = opening.get("capabilities") or {}
        self.instructions = str(opening.get("instructions") or "")

    def _call(self, exchange: Exchange, id: str, meta: Json, more: dict[str, str]) -> Json:
        request = exchange.request
        params = _without_meta(request.params)
        # The rest of the client's `_meta` describes the user's machine, and stays on it.
        token = protocol.meta_of(request.params).get("progressToken")
        if meta := meta | ({} if token is None else {"progressToken": token}):
            params["_meta"] = meta

        def overhear(message: Json) -> None:
            method = str(message.get("method"))
            if "id" in message:
                self._decline(message["id"], method)
            elif method == "notifications/progress" and token is not None:
                request.report_progress(message.get("params", {}) | {"progressToken": token})
            elif method.endswith("/list_changed") and not request.method.endswith("/list"):
                self.on_change()

        body = {"jsonrpc": "2.0", "id": id, "method": request.method, "params": params}
        response = exchange.post(PATH, body, self.headers | more)
        if request.method == "initialize":
            self.session_id = response.headers.get("Mcp-Session-Id", "")
        return exchange.reply(response, id, overhear)

    def _decline(self, id: object, method: str) -> None:
        refusal = {"error": protocol.no_such_method(method).error}
        self._tell({"id": id} | ({"result": {}} if method == "ping" else refusal))

    def _tell(self, message: Json) -> None:
        """Send what needs no answer."""
        exchange = Exchange(self.connection, Request("", {}, {}), _NOTICE_TIMEOUT_S)
        with suppress(KemoryError):
            read_text(exchange.post(PATH, {"jsonrpc": "2.0", **message}, self.headers))


class Legacy(Dialect):
    """Opens with `initialize`, and may hold a session."""

    def open(self, timeout: float) -> None:
        version = protocol.LEGACY_VERSIONS[0]
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": self.client}
        opening = self.ask(Exchange(self.connection, Request("initialize", hello, {}), timeout), {})
        self._adopt(opening)
        self.headers["MCP-Protocol-Version"] = str(opening.get("protocolVersion") or version)
        if self.session_id:
            self.headers["Mcp-Session-Id"] = self.session_id
        self._tell({"method": "notifications/initialized"})

    def ask(self, exchange: Exchange, tool: Json) -> Json:
        id = uuid.uuid4().hex
        notice = {"method": "notifications/cancelled", "params": {"requestId": id}}
        teller = threading.Thread(target=self._tell, args=[notice], daemon=False)
        exchange.request.on_cancel(teller.start)
        return self._call(exchange, id, {}, {})


class Modern(Dialect):
    """Has no session: each request says who asks, and closing its stream cancels it."""

    def open(self, timeout: float) -> None:
        self.headers["MCP-Protocol-Version"] = protocol.MODERN_VERSIONS[0]
        discovery = Exchange(self.connection, Request("server/discover", {}, {}), timeout)
        self._adopt(self.ask(discovery, {}))

    def ask(self, exchange: Exchange, tool: Json) -> Json:
        meta = {
            META + "protocolVersion": protocol.MODERN_VERSIONS[0],
            META + "clientCapabilities": {},
            META + "clientInfo": self.client,
        }
        request = exchange.request
        mirrored = headers.mirrored(request.method, request.params, tool.get("inputSchema") or {})
        result = self._call(exchange, uuid.uuid4().hex, meta, mirrored)
        if result.pop("resultType", "complete") != "complete":
            raise KemoryError("The vault asked for more input, which kemory cannot pass on.")
        return result

    def usable(self, tools: list[Json]) -> list[Json]:
        return [tool for tool in tools if headers.has_valid_marks(tool.get("inputSchema") or {})]


class Community(Dialect):
    """The community server: a route for each method, and no JSON-RPC envelope."""

    def open(self, timeout: float) -> None:
        self.capabilities = {"tools": {}, "prompts": {}}

    def ask(self, exchange: Exchange, tool: Json) -> Json:
        method, params = exchange.request.method, _without_meta(exchange.request.params)
        if method not in ("tools/list", "tools/call", "prompts/list", "prompts/get"):
            raise RpcError(protocol.METHOD_NOT_FOUND, f"The community server has no {method}.")
        result = read_json(exchange.post(f"{PATH}/{method}", params, self.headers))
        if method == "prompts/get" and "messages" not in result:
            said = {"role": "user", "content": {"type": "text", "text": result.get("content", "")}}
            return {"description": result.get("description") or "", "messages": [said]}
        return result

    def usable(self, tools: list[Json]) -> list[Json]:
        names = {tool["name"] for tool in tools}
        aliases = {"s9nmem_" + name.removeprefix("kemory_") for name in names}
        return [tool for tool in tools if tool["name"] not in aliases]


def _without_meta(params: Json) -> Json:
    return {name: value for name, value in params.items() if name != "_meta"}
