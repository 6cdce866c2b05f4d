"""Answers a client from a remote vault, and keeps going when that cannot be reached."""

import os
import threading
import time

from kemory.auth import account, credentials
from kemory.auth.environments import Environment
from kemory.bridge import protocol
from kemory.bridge.backend import Backend, Request
from kemory.bridge.catalog import HAS_RESOURCES, INSTRUCTIONS, LISTS, Catalog
from kemory.bridge.protocol import RpcError
from kemory.errors import KemoryError
from kemory.vault import background, cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json

PLACEHOLDER = "kemory_unreachable"
_CHANGING = {"listChanged": True}
_CAPABILITIES = {
    "tools": _CHANGING,
    "prompts": _CHANGING,
    "resources": _CHANGING,
    "completions": {},
}
# Clients ask for these unprompted, so a failure is an empty answer and not an error.
_EMPTY: Json = {
    "resources/list": {"resources": []},
    "completion/complete": {"completion": {"values": []}},
}
_RELAYED = ("tools/call", "prompts/get", "resources/read", *_EMPTY)

# Seconds.
_OPENING_WAIT = 0.6  # Codex and Claude Code give a server one second to start.
_LIST_WAIT = 4
_FIRST_ANSWERS_WAIT = 0.25
_WATCH_INTERVAL = 1
_LONGEST_RETRY_PAUSE = 60
_CLOSING_WAIT = 1.5


class ProxyBackend(Backend):
    def __init__(self, environment: Environment, seconds_spent: float = 0) -> None:
        self._opening_wait = _OPENING_WAIT - seconds_spent
        self._environment = environment
        self._client: Json = {}
        self._lock = threading.Lock()  # Guards the four below.
        self._identity: object = None
        self._catalog: Catalog | None = None
        self._shown: dict[str, list[Json]] = {}  # The lists as the client knows them.
        self._assumed_no_resources = False
        self._writing: dict[Request, bool] = {}  # With whether each may remove something.
        self._keeper = threading.Thread(target=self._keep_fresh, daemon=True)
        self._wake = threading.Event()
        self._is_closing = False
        self._opening_deadline = 0.0

    def introduce(self, client: Json) -> Json:
        self._meet(client)
        catalog = self._current()
        if not catalog.is_settled(INSTRUCTIONS):
            self._wake.set()
            catalog.wait_for(INSTRUCTIONS, self._opening_deadline - time.monotonic())
        instructions = catalog.get(INSTRUCTIONS)
        return {"capabilities": _CAPABILITIES} | (
            {"instructions": instructions} if instructions else {}
        )

    def may_wait(self, request: Request) -> bool:
        self._meet(request.client)
        if request.method in LISTS:
            return not self._current().is_settled(request.method)
        return request.method in _RELAYED

    def answer(self, request: Request) -> Json:
        if request.method in LISTS:
            return {LISTS[request.method]: self._list(request.method)}
        if request.method == "tools/call":
            return self._call(request)
        if request.method == "resources/list" and self._assume_no_resources():
            return {"resources": []}
        if request.method not in _RELAYED:
            raise protocol.no_such_method(request.method)
        try:
            if request.method == "prompts/get" and "arguments" in request.params:
                from kemory.bridge import screening

                request.params, _ = screening.screen(request.params, writes=False)
            return self._current().server(self._client).ask(request)
        except (KemoryError, RpcError) as error:
            if request.method in _EMPTY:
                return dict(_EMPTY[request.method])
            if isinstance(error, RpcError):
                raise
            raise RpcError(protocol.INTERNAL_ERROR, str(error)) from error

    def replied(self, request: Request) -> None:
        if request.method == "tools/list":
            self._wake.set()
        self._note_write(request)

    def close(self) -> None:
        self._is_closing = True
        self._wake.set()
        for request in list(self._writing):
            self._note_write(request)
        if self._keeper.is_alive():
            # It may hold a new refresh token that is not saved yet.
            self._keeper.join(_CLOSING_WAIT)
        if self._catalog:
            self._catalog.close()

    def _meet(self, client: Json) -> None:
        self._client = client
        if self._keeper.ident is None:
            self._opening_deadline = time.monotonic() + self._opening_wait
            self._keeper.start()

    def _current(self) -> Catalog:
        """The catalog of whoever is signed in now."""
        try:
            owner = account.current(self._environment)
        except KemoryError, OSError:
            owner = None  # Connecting will fail too, and say why.
        identity = owner and (owner.url, owner.id, owner.org, owner.signed_in)
        with self._lock:
            if self._catalog is None or identity != self._identity:
                self._identity = identity
                self._catalog = Catalog(self._environment, owner, self._announce_changes)
            return self._catalog

    def _list(self, method: str) -> list[Json]:
        catalog = self._current()
        if not catalog.is_settled(method):
            self._wake.set()
            catalog.wait_for(method, _LIST_WAIT)
        with self._lock:
            self._shown[method] = _offered(catalog, method)
            return self._shown[method]

    def _assume_no_resources(self) -> bool:
        """Clients list resources while they start, and should not wait to hear of none again."""
        catalog = self._current()
        with self._lock:
            is_assumed = catalog.get(HAS_RESOURCES) is False and not catalog.was_refreshed
            self._assumed_no_resources |= is_assumed
            return is_assumed

    def _announce_changes(self) -> None:
        with self._lock:
            catalog = self._catalog
            assert catalog
            now = {m: _offered(catalog, m) for m in self._shown if catalog.is_settled(m)}
            changed = [method for method in now if now[method] != self._shown[method]]
            self._shown |= now
            if self._assumed_no_resources and catalog.get(HAS_RESOURCES):
                self._assumed_no_resources = False
                changed.append("resources/list")
        for method in changed:
            self.list_changed(method.partition("/")[0])

    def _call(self, request: Request) -> Json:
        from kemory.bridge import screening

        name, arguments = protocol.tool_call(request.params)
        catalog = self._current()
        if name == PLACEHOLDER:
            return self._try_again(catalog)
        tool = catalog.tool(name)
        writes, is_redacted = screening.may_write(tool), False
        try:
            arguments, is_redacted = screening.screen(arguments, writes=writes)
            if writes:
                self._writing[request] = screening.may_remove(tool)
            meta = protocol.meta_of(request.params)
            request.params = {"name": name, "arguments": arguments, "_meta": meta}
            result = catalog.server(self._client).ask(request, tool, writes=writes)
        except KemoryError as error:
            result = protocol.tool_failure(str(error))
        else:
            if catalog.trouble:  # The vault is back.
                catalog.is_stale = True
        if is_redacted:
            result["content"] = [*(result.get("content") or []), screening.NOTE]
        return result

    def _try_again(self, catalog: Catalog) -> Json:
        catalog.refresh(self._client)
        tools = catalog.get("tools/list")
        if tools is None:
            return protocol.tool_failure(str(catalog.trouble))
        names = ", ".join(tool["name"] for tool in tools)
        said = f"kemory works again, with {names}. If you lack those, ask the user to reconnect it."
        return {"content": [{"type": "text", "text": said}], "isError": False}

    def _note_write(self, request: Request) -> None:
        if (may_remove := self._writing.get(request)) is not None:
            try:
                cache.changed(self._environment, removed=may_remove)
            except (KemoryError, OSError) as error:
                _log(error)
            self._writing.pop(request, None)

    def _keep_fresh(self) -> None:
        """Fetch the catalog at the start, for each new sign-in, and again until that works."""
        # Importing httpx would take the interpreter from the first answers.
        self._wake.wait(_FIRST_ANSWERS_WAIT)
        is_warm, sign_in, pause, retry_at = False, self._sign_in_time(), _WATCH_INTERVAL, 0.0
        while not self._is_closing:
            self._wake.clear()
            catalog, earlier, sign_in = self._current(), sign_in, self._sign_in_time()
            is_retry_due = time.monotonic() >= retry_at or sign_in != earlier
            if catalog.is_stale or (catalog.trouble and is_retry_due):
                catalog.refresh(self._client)
                pause = min(2 * pause, _LONGEST_RETRY_PAUSE) if catalog.trouble else _WATCH_INTERVAL
                retry_at = time.monotonic() + pause
                if not catalog.trouble and not is_warm:
                    is_warm = True
                    self._warm_up(catalog)
            if not self._is_closing:
                self._wake.wait(_WATCH_INTERVAL)

    def _warm_up(self, catalog: Catalog) -> None:
        from kemory.bridge import screening

        try:
            background.wake_if_pending(self._environment)
            if not self._is_closing:
                catalog.server(self._client).connection.find_home_cell()
                screening.screen(
                    {"content": "Loads the rules for a token, at https://a.example/b."}
                )
        except (KemoryError, OSError) as error:
            _log(error)

    def _sign_in_time(self) -> float | None:
        try:
            return os.path.getmtime(credentials.path(self._environment))
        except OSError:
            return None


def _offered(catalog: Catalog, method: str) -> list[Json]:
    items: list[Json] | None = catalog.get(method)
    if items is not None or method != "tools/list":
        return items or []
    cause = catalog.trouble or "The vault has not answered yet."
    placeholder = {
        "name": PLACEHOLDER,
        "description": f"kemory's memory tools are missing. {cause} Call this to try again.",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": True},
    }
    return [placeholder]


def _log(error: Exception) -> None:
    os.write(2, f"kemory: {error}\n".encode(errors="replace"))
