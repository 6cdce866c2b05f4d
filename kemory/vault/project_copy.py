"""What our own server holds for one project, kept on this machine for hooks to read.

It has named parts. To add one, name it in `PARTS` here and in `server/routes/own.py`, and read it
with `part`: the background child (`project_sync.py`) keeps it fresh.
"""

import os

from kemory import clock, quick_json
from kemory.auth import account, own_servers
from kemory.project import Project
from kemory.vault import background, cache, copies
from kemory.vault.database import Database
from kemory.vault.outbox import without_heading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kemory.auth.environments import Environment
    from kemory.vault.interface import Briefing, Memory

BRIEFING, MEMORIES, ENTRIES = "briefing", "memories", "entries"
PARTS = (BRIEFING, MEMORIES, ENTRIES)
_KEPT_FRESH = 5  # The projects that hooks ran in last,
_KEPT_FRESH_SECONDS = 3600  # if that was no longer ago than this.
_IN_USE_SECONDS = 2 * copies.REFRESH_AFTER_SECONDS  # A hook may wait on a note half this old.


class ProjectCopy(copies.Copy):
    def __init__(self, environment: Environment, project: Project, namespaces: list[str]) -> None:
        self.project = project
        self.namespaces = namespaces
        self.view = [project.keys, project.name, namespaces]
        self._id = account.digest(quick_json.dumps(self.view))
        super().__init__(environment, f"{cache.BRIEF}-of-{self._id}")
        self.database_path = self.store.path(self.name, ".db")
        self.entries_path = self.store.path(self.name, ".entries.db")

    def is_served(self, until: float, *, hurried: bool = False) -> bool:
        """Whether the vault is our own server. The very first hook has the child find out."""
        if own_servers.must_ask(self.environment):
            self._want()
            background.wake(self.environment)
            if not (hurried and self._is_offline()):
                copies.wait_for_child(
                    self.store, lambda: not own_servers.must_ask(self.environment), until
                )
        return bool(own_servers.is_at(self.owner.url))

    def part(self, name: str, until: float, *, hurried: bool = False) -> Any:
        self._want()
        return self.obtain(until, hurried=hurried).value["parts"].get(name)

    def briefing(self, unsent: list[Memory], until: float) -> Briefing:
        known = self.with_unsent(self.part(BRIEFING, until), unsent)
        if self.is_behind() and (entry := self.entry()):
            known["age_seconds"] = entry.age
        return known

    def memories(self, until: float) -> Database | None:
        """Indexed like the embedded vault, so that a prompt is matched without being sent."""
        self.part(MEMORIES, until, hurried=True)
        return Database(self.database_path) if os.path.exists(self.database_path) else None

    def with_unsent(self, known: Briefing, unsent: list[Memory]) -> Briefing:
        """Adds the prompts that the server does not have yet, and drops what has expired."""
        now = clock.now()

        def live(memories: list[Memory]) -> list[Memory]:
            return [memory for memory in memories if (memory.get("expires_at") or now) >= now]

        ours = [
            without_heading(memory)
            for memory in unsent
            if memory["metadata"].get("project") in self.project.keys
            and (not self.namespaces or memory["namespace"] in self.namespaces)
        ]
        sessions = {memory["memory_id"]: memory for memory in (*ours, *known["sessions"])}.values()
        return {
            "personal": live(known["personal"]),
            "project": live(known["project"]),
            "sessions": sorted(sessions, key=lambda m: m["occurred_at"] or "", reverse=True),
        }

    def _want(self) -> None:
        name = f"{cache.WANTED}-{self._id}"
        noted = self.store.read(name)
        if self.owner.signed_in and (not noted or noted.age > copies.REFRESH_AFTER_SECONDS):
            self.store.write(name, self.view)


def wanted(environment: Environment) -> list[ProjectCopy]:
    """The copies to keep fresh, the last used first."""
    store = cache.Cache(account.current(environment))
    noted = filter(None, map(store.read, store.names(cache.WANTED)))
    recent = sorted((e for e in noted if e.age < _KEPT_FRESH_SECONDS), key=lambda e: e.age)
    count = max(_KEPT_FRESH, sum(entry.age < _IN_USE_SECONDS for entry in recent))
    return [of_view(environment, entry.value) for entry in recent[:count]]


def of_view(environment: Environment, view: list[Any]) -> ProjectCopy:
    keys, name, namespaces = view
    return ProjectCopy(environment, Project("", keys, name), namespaces)
