"""Answers a client from the toolsets, over the embedded vault or our own server."""

import threading
from contextlib import closing, suppress

from kemory.auth.environments import Environment
from kemory.bridge import protocol
from kemory.bridge.backend import Backend, Request, author_of
from kemory.bridge.protocol import INVALID_PARAMS, RpcError, tool_failure
from kemory.errors import KemoryError, MissingExtra, explain
from kemory.toolsets import catalog
from kemory.vault import drafts, open_vault
from kemory.vault.interface import Json, Vault


class LocalBackend(Backend):
    def __init__(self, environment: Environment, toolsets: list[str]) -> None:
        self._environment = environment
        self._toolsets = catalog.load(toolsets)
        self._tools = {tool.name: tool for toolset in self._toolsets for tool in toolset.tools}
        self._vault: Vault | None = None
        self._opening = threading.Lock()
        self._is_warm = environment.is_embedded

    def has(self, tool: object) -> bool:
        return isinstance(tool, str) and tool in self._tools

    def introduce(self, client: Json) -> Json:
        instructions = " ".join(toolset.instructions for toolset in self._toolsets)
        return {"capabilities": {"tools": {}}, "instructions": instructions}

    def answer(self, request: Request) -> Json:
        if request.method == "tools/list":
            return {"tools": [tool.describe() for tool in self._tools.values()]}
        if request.method == "tools/call":
            return self._call(*protocol.tool_call(request.params), request.client)
        if request.method == "prompts/list":  # `PromptingBackend` adds this machine's.
            return {"prompts": []}
        if request.method == "prompts/get":
            raise RpcError(INVALID_PARAMS, f"Unknown prompt: {request.params.get('name')}")
        raise protocol.no_such_method(request.method)

    def may_wait(self, request: Request) -> bool:
        if request.method != "tools/call":
            return False
        name = request.params.get("name", "")
        tool = self._tools[name] if self.has(name) else None
        return (
            bool(tool and (tool.is_open_world or tool.is_slow)) or not self._environment.is_embedded
        )

    def replied(self, request: Request) -> None:
        if request.method == "tools/list" and not self._is_warm:
            self._is_warm = True
            threading.Thread(target=self._warm_up, args=(request.client,), daemon=True).start()

    def close(self) -> None:
        if self._vault:
            self._vault.close()

    def _call(self, name: str, arguments: Json, client: Json) -> Json:
        if name not in self._tools:
            raise RpcError(INVALID_PARAMS, f"Unknown tool: {name}")
        tool = self._tools[name]
        try:
            if tool.is_open_world or tool.is_slow:  # Threads cannot share a SQLite connection.
                with closing(self._new_vault(client)) as vault:
                    return tool.call(vault, arguments)
            return tool.call(self._open(client), arguments)
        except MissingExtra as error:
            from kemory.connect import origin

            return tool_failure(origin.needs_extra(error.extra, error.feature))
        except KemoryError as error:
            return tool_failure(str(error))
        except OSError as error:
            return tool_failure(explain(error))

    def _open(self, client: Json) -> Vault:
        with self._opening:
            if self._vault is None:
                self._vault = self._new_vault(client)
            return self._vault

    def _new_vault(self, client: Json) -> Vault:
        return open_vault(self._environment, author=author_of(client), command="mcp serve")

    def _warm_up(self, client: Json) -> None:
        """Load the libraries and connect, so that the first call need not."""
        with suppress(KemoryError, OSError):
            self._open(client).prove_round_trip()
            drafts.prepare({"content": "Loads the rules for a token, at https://a.example/b."})
