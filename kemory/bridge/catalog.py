"""What a remote vault offers one account: from the cache at first, then from the vault."""

import threading

from kemory.auth.account import Account
from kemory.auth.environments import Environment
from kemory.errors import KemoryError
from kemory.vault.cache import Cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from kemory.bridge.upstream.server import Server
    from kemory.vault.interface import Json

# Not `resources/list`: it changes with every write, and may quote what gets forgotten.
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/templates/list": "resourceTemplates",
}
INSTRUCTIONS = "instructions"
HAS_RESOURCES = "has_resources"
_CACHE_NAME = "mcp-catalog"


class Catalog:
    def __init__(
        self, environment: Environment, owner: Account | None, on_update: Callable[[], None]
    ) -> None:
        self.trouble: str | None = None  # Why the last refresh failed.
        self.is_stale = True
        self.was_refreshed = False
        self._environment = environment
        self._on_update = on_update
        self._cache = Cache(owner) if owner and owner.signed_in else None
        entry = self._cache.read(_CACHE_NAME) if self._cache else None
        self._parts: Json = entry.value if entry and isinstance(entry.value, dict) else {}
        self._server: Server | None = None
        self._updated = threading.Condition()
        self._connecting = threading.Lock()
        self._refreshing = threading.Lock()

    def get(self, part: str) -> Any:
        """One of `LISTS`, `INSTRUCTIONS` or `HAS_RESOURCES`. None if it is not known."""
        return self._parts.get(part)

    def is_settled(self, part: str) -> bool:
        return part in self._parts or self.trouble is not None

    def wait_for(self, part: str, seconds: float) -> None:
        with self._updated:
            self._updated.wait_for(lambda: self.is_settled(part), seconds)

    def tool(self, name: str) -> Json:
        listed = self.get("tools/list") or []
        return next((tool for tool in listed if tool["name"] == name), {"name": name})

    def server(self, client: Json) -> Server:
        """The first use leaves the fast lane."""
        with self._connecting:
            if self._server is None:
                from kemory.bridge.upstream.server import Server

                self._server = Server(self._environment, client, self._outdate)
            return self._server

    def refresh(self, client: Json) -> None:
        with self._refreshing:
            self.is_stale = False
            try:
                server = self.server(client)
                self._update(INSTRUCTIONS, server.open().instructions)
                for method, field in LISTS.items():
                    self._update(method, server.every(method, field))
                self._update(HAS_RESOURCES, server.has_resources())
                self.trouble, self.was_refreshed = None, True
            except Exception as error:  # Whatever the vault sent, those who wait must be told.
                self.trouble = str(error) if isinstance(error, KemoryError) else repr(error)
            self._publish()

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _outdate(self) -> None:
        self.is_stale = True

    def _update(self, part: str, value: object) -> None:
        if value == self.get(part):
            return
        self._parts = self._parts | {part: value}
        self._publish()
        try:
            if self._cache:
                self._cache.write(_CACHE_NAME, self._parts)
        except OSError:
            pass  # The next start is slower, no more.

    def _publish(self) -> None:
        with self._updated:
            self._updated.notify_all()
        self._on_update()
