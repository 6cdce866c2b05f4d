"""What a check is given, and what it gives back."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal

from kemory.auth.environments import Environment
from kemory.connect import desktop
from kemory.errors import KemoryError, explain

RUN_FIX = "Run `kemory doctor --fix`."


@dataclass(frozen=True)
class Repair:
    summary: str  # Findings whose repairs have one summary share that repair.
    apply: Callable[[], str | None]  # Returns what else the user should know.
    diffs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["pass", "fail", "skip"]
    detail: str
    fix: str = ""
    repair: Repair | None = None


def failed(check: str, detail: str, fix: str | Repair) -> Finding:
    """`fix` is what the user must do, or what `doctor --fix` will."""
    if isinstance(fix, Repair):
        return Finding(check, "fail", detail, RUN_FIX, fix)
    return Finding(check, "fail", detail, fix)


def reason(error: KemoryError | OSError) -> str:
    return explain(error) if isinstance(error, OSError) else str(error)


class Context:
    """One round of checks. `environment` is None if the chosen one cannot be looked up."""

    def __init__(self, environment: Environment | None, consent: desktop.Consent) -> None:
        self.environment = environment
        self.consent = consent  # To quit a client that would undo a repair.
        self._lock = threading.Lock()
        self._results: dict[Hashable, Future[Any]] = {}

    def once[T](self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Call it once a round, however many checks need its result."""
        mine: Future[T] = Future()
        with self._lock:
            shared: Future[T] = self._results.setdefault((function, arguments), mine)
        if shared is mine:
            try:
                mine.set_result(function(*arguments))
            except Exception as error:
                mine.set_exception(error)
        return shared.result()


Check = Callable[[Context], Iterable[Finding]]
