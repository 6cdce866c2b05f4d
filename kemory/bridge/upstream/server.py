"""A remote vault's MCP server, as one account sees it."""

import threading
from collections.abc import Callable

from kemory import project, settings
from kemory.auth import own_servers
from kemory.auth.environments import Environment
from kemory.bridge import protocol
from kemory.bridge.backend import Request, author_of
from kemory.bridge.protocol import RpcError
from kemory.bridge.upstream.dialects import Community, Dialect, Legacy, Modern
from kemory.bridge.upstream.exchange import Exchange, Refused, Unanswered
from kemory.errors import KemoryError
from kemory.vault.interface import Json
from kemory.vault.refusals import MAY_HAVE_ARRIVED, MaybeArrived
from kemory.vault.server_connection import ServerConnection

_SHORT_TIMEOUT_S = 15  # For the opening and for lists.
_MAX_PAGES = 100


class Server:
    def __init__(
        self, environment: Environment, client: Json, on_change: Callable[[], None]
    ) -> None:
        # An address that was slow to answer may be our own server, which is told the project.
        may_be_ours = own_servers.must_ask(environment) or own_servers.serves(environment)
        self.connection = ServerConnection(
            environment,
            project.find() if may_be_ours else None,
            author_of(client),
            client="mcp-bridge",
        )
        self._client = client
        self._on_change = on_change
        self._dialect: Dialect | None = None
        self._failure: KemoryError | None = None
        self._opening = threading.Lock()

    def open(self) -> Dialect:
        """Settle the dialect, once. Threads that waited for a failed attempt share its error."""
        earlier = self._failure
        with self._opening:
            if self._dialect is None:
                if self._failure and self._failure is not earlier:
                    raise self._failure
                try:
                    self._dialect = self._settle()
                except (KemoryError, RpcError) as error:
                    # Of a plain type, because the caller's own request was never sent.
                    self._failure = KemoryError(str(error))
                    raise self._failure from error
            return self._dialect

    def ask(self, request: Request, tool: Json | None = None, *, writes: bool = False) -> Json:
        is_list = request.method.endswith("/list")
        timeout = _SHORT_TIMEOUT_S if is_list else settings.number("KEMORY_HTTP_TIMEOUT", 120)
        exchange = Exchange(self.connection, request, timeout, writes)
        try:
            return self._ask(exchange, tool or {})
        except Refused as refusal:
            raise refusal.rpc_error or refusal from None
        except Unanswered as error:
            raise MaybeArrived(f"{error} {MAY_HAVE_ARRIVED}") if writes else error from None

    def every(self, method: str, field: str) -> list[Json]:
        """The items of a list, from all of its pages."""
        dialect = self.open()
        feature = method.partition("/")[0]
        if feature != "tools" and feature not in dialect.capabilities:
            return []
        items: list[Json] = []
        params: Json = {}
        for _ in range(_MAX_PAGES):
            try:
                page = self.ask(Request(method, params, self._client))
            except RpcError as error:
                if error.error["code"] == protocol.METHOD_NOT_FOUND:
                    return []
                raise KemoryError(f"The vault refused {method}: {error}") from error
            items += [i for i in page.get(field) or [] if isinstance(i, dict) and "name" in i]
            if not page.get("nextCursor"):
                return dialect.usable(items) if feature == "tools" else items
            params = {"cursor": page["nextCursor"]}
        raise KemoryError(f"The vault's {method} has more than {_MAX_PAGES} pages.")

    def has_resources(self) -> bool:
        if "resources" not in self.open().capabilities:
            return False
        try:
            return bool(self.ask(Request("resources/list", {}, self._client)).get("resources"))
        except RpcError:
            return False

    def close(self) -> None:
        if self._dialect:
            self._dialect.close()

    def _ask(self, exchange: Exchange, tool: Json) -> Json:
        dialect = self.open()
        try:
            return dialect.ask(exchange, tool)
        except Refused as refusal:  # It did not run, so even a write may be sent again.
            if refusal.status == 404 and dialect.session_id:
                self._forget(dialect)
            elif tool and _code(refusal) == protocol.HEADER_MISMATCH:
                listed = self.every("tools/list", "tools")
                tool = next((now for now in listed if now["name"] == tool["name"]), tool)
            else:
                raise
        self._on_change()
        return self.open().ask(exchange, tool)

    def _forget(self, expired: Dialect) -> None:
        with self._opening:
            if self._dialect is expired:
                self._dialect = None

    def _settle(self) -> Dialect:
        # `initialize` goes first because it is what the hosted service speaks.
        try:
            return self._opened(Legacy)
        except (Refused, RpcError) as refusal:
            status = refusal.status if isinstance(refusal, Refused) else 400
            if status not in (400, 404, 405):
                raise  # Like an outage, this says nothing about the dialect.
            if status != 400 and self.connection.is_community():
                return self._opened(Community)
            try:
                return self._opened(Modern)
            except Refused, RpcError:
                raise refusal from None

    def _opened(self, kind: type[Dialect]) -> Dialect:
        dialect = kind(self.connection, self._client, self._on_change)
        dialect.open(_SHORT_TIMEOUT_S)
        return dialect


def _code(refusal: Refused) -> object:
    return refusal.rpc_error and refusal.rpc_error.error["code"]
