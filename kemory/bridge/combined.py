"""A hosted vault's tools, and beside them the toolsets, which keep their data on this machine."""

from kemory.auth.environments import BUILT_IN, EMBEDDED, Environment
from kemory.bridge.backend import Backend, Request
from kemory.bridge.local import LocalBackend
from kemory.vault import is_own_server
from kemory.vault.interface import Json, Vault


class _Toolsets(LocalBackend):
    """On the embedded vault, unless an address that was slow to answer turns out to be ours."""

    def __init__(self, remote: Environment, toolsets: list[str]) -> None:
        super().__init__(BUILT_IN[EMBEDDED], toolsets)
        self._remote = remote

    def _new_vault(self, client: Json) -> Vault:
        if is_own_server(self._remote, "mcp serve"):
            self._environment = self._remote
        return super()._new_vault(client)


class CombinedBackend(Backend):
    def __init__(self, remote: Backend, environment: Environment, toolsets: list[str]) -> None:
        self._remote = remote
        self._local = _Toolsets(environment, toolsets)
        remote.list_changed = self._relay_change

    def introduce(self, client: Json) -> Json:
        theirs, ours = self._remote.introduce(client), self._local.introduce(client)
        both = filter(None, [theirs.get("instructions"), ours["instructions"]])
        return theirs | {"instructions": "\n\n".join(both)}

    def answer(self, request: Request) -> Json:
        result = self._answerer(request).answer(request)
        if request.method != "tools/list":
            return result
        theirs = [tool for tool in result["tools"] if not self._local.has(tool["name"])]
        return {"tools": theirs + self._local.answer(request)["tools"]}

    def may_wait(self, request: Request) -> bool:
        return self._answerer(request).may_wait(request)

    def replied(self, request: Request) -> None:
        self._answerer(request).replied(request)

    def close(self) -> None:
        self._remote.close()
        self._local.close()

    def _relay_change(self, what: str) -> None:
        self.list_changed(what)

    def _answerer(self, request: Request) -> Backend:
        is_ours = request.method == "tools/call" and self._local.has(request.params.get("name"))
        return self._local if is_ours else self._remote
