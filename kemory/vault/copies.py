"""When a cached answer may be used, and when it is worth waiting for the background child."""

import time

from kemory import settings
from kemory.auth import account
from kemory.errors import SignedOut, Unreachable
from kemory.vault import background, cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from kemory.auth.environments import Environment

REFRESH_AFTER_SECONDS = 60
TOO_OLD_SECONDS = 3600
QUIET_AFTER_FAILURE_SECONDS = 300
# Shares of a hook's timeout. One hook may spend both.
PATIENT, HURRIED = 0.75, 0.2
_FAILURE = "failure"


def deadline(share: float) -> float:
    return time.monotonic() + settings.hook_timeout() * share


def note_outcome(store: cache.Cache, failure: str | None) -> None:
    """Why the last refresh failed, or None if it worked."""
    store.write(_FAILURE, failure)


def wait_for_child(store: cache.Cache, is_done: Callable[[], bool], until: float) -> None:
    asked_at = time.time()
    while not is_done():
        failure = store.read(_FAILURE)
        if failure and failure.value and asked_at <= failure.fetched_at <= time.time():
            return
        if time.monotonic() >= until:
            note_outcome(store, "The vault did not answer in time.")  # So the next need not wait.
            return
        time.sleep(0.005)


class Copy:
    def __init__(self, environment: Environment, name: str) -> None:
        self.environment = environment
        self.owner = account.current(environment)
        self.store = cache.Cache(self.owner)
        self.name = name

    def entry(self) -> cache.Entry | None:
        entry = self.store.read(self.name)
        return None if entry is None or self.store.predates_a_removal(entry) else entry

    def is_awaited(self) -> bool:
        """Whether a hook should rather wait for the vault than go on with this."""
        return self._is_older(self.entry(), TOO_OLD_SECONDS)

    def is_due(self) -> bool:
        return self._is_older(self.entry(), REFRESH_AFTER_SECONDS)

    def is_behind(self) -> bool:
        """Whether whoever reads it should be told its age."""
        return self.is_awaited() or self._is_offline()

    def obtain(self, until: float, *, hurried: bool = False) -> cache.Entry:
        """Have it refreshed if that is due. In a hurry, never wait for a vault that just failed."""
        entry = self.entry()
        if self._is_older(entry, REFRESH_AFTER_SECONDS) and self.owner.signed_in:
            is_in_vain = self._is_offline() and (hurried or entry is not None)
            background.wake(self.environment)
            if self._is_older(entry, TOO_OLD_SECONDS) and not is_in_vain:
                wait_for_child(self.store, lambda: not self.is_awaited(), until)
                entry = self.entry()
        if entry:
            return entry
        if not self.owner.signed_in:
            name, login = self.environment.name, self.environment.login_command
            raise SignedOut(f"Not signed in to {name}. Run `{login}`.")
        failure = self.store.read(_FAILURE)
        raise Unreachable(
            (failure and failure.value) or f"{self.owner.url} did not answer in time."
        )

    def _is_older(self, entry: cache.Entry | None, seconds: float) -> bool:
        return entry is None or entry.age > seconds or self.store.predates_a_write(entry)

    def _is_offline(self) -> bool:
        failure = self.store.read(_FAILURE)
        return bool(failure and failure.value and failure.age < QUIET_AFTER_FAILURE_SECONDS)
