"""What a remote vault last answered, for one account and organisation. Safe to delete."""

import os
import time

from kemory import files, paths, quick_json
from kemory.auth import account
from kemory.vault import background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kemory.auth.environments import Environment

_CHANGED, _REMOVED = "changed", "removed"
BRIEF = "brief"  # Starts the name of all that may quote a memory.
WANTED = "wanted"
_KEPT_SECONDS = 30 * 86_400


class Entry:
    def __init__(self, value: Any, fetched_at: float) -> None:
        self.value = value
        self.fetched_at = fetched_at
        self.age = abs(time.time() - fetched_at)  # A clock set back must not keep it fresh.


class Cache:
    def __init__(self, owner: account.Account) -> None:
        self._folder = ("cache", _file_name(owner.environment), _file_name(owner.id, owner.org))

    def read(self, name: str) -> Entry | None:
        try:
            with open(self.path(name), encoding="utf-8") as file:
                stored = quick_json.loads(file.read())
            return Entry(stored["value"], float(stored["fetched_at"]))
        except OSError, ValueError, KeyError, TypeError:
            return None

    def write(self, name: str, value: object, started: float | None = None) -> None:
        """`started` is when the fetch began, so that a write made meanwhile still outdates it."""
        self.make_folder()
        stored = {"fetched_at": started or time.time(), "value": value}
        files.write_atomic(self.path(name), quick_json.dumps(stored).encode())

    def take(self, name: str) -> Entry | None:
        """Read and delete. Of two processes, only one gets it."""
        entry = self.read(name)
        try:
            os.unlink(self.path(name))
        except OSError:
            return None
        return entry

    def names(self, prefix: str) -> list[str]:
        folder = paths.state(*self._folder)
        listed = os.listdir(folder) if os.path.isdir(folder) else []
        return [n[: -len(".json")] for n in listed if n.startswith(prefix) and n.endswith(".json")]

    def drop_unused(self) -> None:
        """Copies that no hook has asked for in a month, and what killed writers left."""
        folder = paths.state(*self._folder)
        for name in os.listdir(folder) if os.path.isdir(folder) else []:
            path = os.path.join(folder, name)
            try:
                is_old = abs(time.time() - os.path.getmtime(path)) > _KEPT_SECONDS
                if name.startswith(WANTED) and is_old:
                    self._drop_all(folder, name.removeprefix(WANTED).removesuffix(".json"))
                elif name.startswith(".") and is_old:
                    os.unlink(path)
            except OSError:
                pass  # Gone, or open on Windows.

    def _drop_all(self, folder: str, view: str) -> None:
        for name in sorted(os.listdir(folder)):
            if name.startswith((f"{BRIEF}-of{view}.", f"{WANTED}{view}.")):
                os.unlink(os.path.join(folder, name))

    def make_folder(self) -> None:
        paths.private_folder(*self._folder)

    def predates_a_write(self, entry: Entry) -> bool:
        return self._predates(_CHANGED, entry)

    def predates_a_removal(self, entry: Entry) -> bool:
        return self._predates(_REMOVED, entry)

    def note_write(self) -> None:
        self.write(_CHANGED, None)

    def note_removal(self) -> None:
        self.write(_REMOVED, None)  # For a fetch that is under way.
        folder = paths.state(*self._folder)
        for name in os.listdir(folder):
            if name.startswith(BRIEF):
                files.remove_if_there(os.path.join(folder, name))

    def _predates(self, event: str, entry: Entry) -> bool:
        last = self.read(event)
        return last is not None and entry.fetched_at <= last.fetched_at <= time.time()

    def path(self, name: str, suffix: str = ".json") -> str:
        return paths.state(*self._folder, _file_name(name) + suffix)


def changed(environment: Environment, *, removed: bool = False) -> None:
    """Outdate the brief after a write. After a removal it is not even served offline."""
    owner = account.current(environment)
    cache = Cache(owner)
    try:
        was_in_use = cache.read(brief_name()) is not None or cache.names(WANTED)
        cache.note_write()
        if removed:
            cache.note_removal()
    except OSError:
        return  # The write itself succeeded, and must be reported so.
    if was_in_use:
        background.wake(environment)


def clear(environment_name: str) -> None:
    import shutil

    shutil.rmtree(paths.state("cache", _file_name(environment_name)), ignore_errors=True)


def brief_depth() -> str:
    return os.environ.get("KEMORY_CONTEXT_DEPTH", "").strip().lower() or "l3"


def brief_name() -> str:
    return f"{BRIEF}-{brief_depth()}"


def _file_name(*parts: str) -> str:
    """Distinct for distinct parts, and never a path."""
    return "_".join(
        "".join(c if c.isalnum() or c == "-" else f"%{ord(c):02x}" for c in part) for part in parts
    )
