"""What a session asks of whatever answers its requests."""

import threading
from abc import ABC, abstractmethod

from kemory import text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from kemory.vault.interface import Json

# So that a client has one name, whether it came by a hook or by MCP.
_AGENTS = {
    "codex-mcp-client": "codex",
    "gemini-cli-mcp-client": "gemini-cli",
    "copilot-cli": "copilot",
}


def author_of(client: Json) -> str:
    agent = text.one_line(text.well_formed(str(client.get("name") or "mcp")), 100)
    return _AGENTS.get(agent, agent)


class Request:
    """A client's request, from its arrival until it is answered or cancelled."""

    def __init__(
        self,
        method: str,
        params: Json,
        client: Json,
        report_progress: Callable[[Json], None] = lambda _: None,
    ) -> None:
        self.method = method
        self.params = params
        self.client = client
        self.report_progress = report_progress
        self.is_cancelled = False
        self._stoppers: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def on_cancel(self, stop: Callable[[], None]) -> None:
        """Have `stop` called on cancellation, or now if that has happened."""
        with self._lock:
            self._stoppers.append(stop)
            is_late = self.is_cancelled
        if is_late:
            stop()

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            stoppers = self._stoppers[::-1]
        for stop in stoppers:
            stop()


class Backend(ABC):
    # The session sets this. It takes "tools", "prompts" or "resources".
    list_changed: Callable[[str], None]

    @abstractmethod
    def introduce(self, client: Json) -> Json:
        """The capabilities and instructions for the opening message."""

    @abstractmethod
    def answer(self, request: Request) -> Json:
        """The result. Raises `RpcError`."""

    def may_wait(self, request: Request) -> bool:
        """Whether to answer in a thread of its own. Other requests are answered in order."""
        return False

    def replied(self, request: Request) -> None:  # noqa: B027
        """The place for work that the client need not wait for."""

    @abstractmethod
    def close(self) -> None: ...
