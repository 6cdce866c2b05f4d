"""This machine's prompts, beside whatever another backend offers."""

from contextlib import closing

from kemory.auth.environments import Environment
from kemory.bridge.backend import Backend, Request
from kemory.bridge.protocol import INVALID_PARAMS, RpcError
from kemory.errors import UsageError
from kemory.vault import open_vault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json


class PromptingBackend(Backend):
    def __init__(self, inner: Backend, environment: Environment) -> None:
        self._inner = inner
        self._environment = environment
        inner.list_changed = self._relay_change

    def introduce(self, client: Json) -> Json:
        theirs = self._inner.introduce(client)
        return theirs | {"capabilities": {"prompts": {}} | theirs["capabilities"]}

    def answer(self, request: Request) -> Json:
        if request.method == "prompts/list":
            return self._list(request)
        if request.method == "prompts/get":
            return self._get(request)
        return self._inner.answer(request)

    def may_wait(self, request: Request) -> bool:
        return self._inner.may_wait(request) or request.method == "prompts/get"

    def replied(self, request: Request) -> None:
        self._inner.replied(request)

    def close(self) -> None:
        self._inner.close()

    def _relay_change(self, what: str) -> None:
        self.list_changed(what)

    def _list(self, request: Request) -> Json:
        from kemory.toolsets.prompts import library

        ours = library.on_this_machine()
        theirs = [one for one in self._inner.answer(request)["prompts"] if one["name"] not in ours]
        return {"prompts": theirs + [prompt.describe() for prompt in ours.values()]}

    def _get(self, request: Request) -> Json:
        from kemory.toolsets.prompts import filling, library

        prompt = library.on_this_machine().get(str(request.params.get("name")))
        if not prompt:
            return self._inner.answer(request)
        try:
            return filling.fill(
                prompt,
                request.params.get("arguments") or {},
                lambda: closing(open_vault(self._environment, author="mcp", command="mcp serve")),
            )
        except UsageError as error:
            raise RpcError(INVALID_PARAMS, str(error)) from error
