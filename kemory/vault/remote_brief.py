"""A remote vault's brief, from the cache. The background child does the fetching."""

from __future__ import annotations

import time

from kemory import settings
from kemory.auth import account
from kemory.errors import SignedOut, Unreachable
from kemory.vault import background, cache, records
from kemory.vault.briefing import PER_SESSION, SESSIONS
from kemory.vault.database import Database
from kemory.vault.outbox import Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import Briefing, Json, Memory

FAILURE = "failure"
REFRESH_AFTER_SECONDS = 60
TOO_OLD_SECONDS = 3600
QUIET_AFTER_FAILURE_SECONDS = 300
_SHARE_OF_DEADLINE = 0.75
_KEPT_CHARACTERS = 8000
_KEPT_FIELDS = ("memory_id", "namespace", "metadata", "session_id", "occurred_at", "created_at")


def briefing(environment: Environment, project: Project, namespaces: list[str]) -> Briefing:
    owner = account.current(environment)
    store = cache.Cache(owner)
    if is_due(store) and owner.signed_in:
        asked_at, must_wait = time.time(), is_awaited(store) and not _is_offline(store)
        background.wake(environment)
        if must_wait:
            _wait_for_child(store, asked_at)
    entry = _servable(store)
    if entry is None:
        failure = store.read(FAILURE)
        if not owner.signed_in:
            raise SignedOut(
                f"Not signed in to {environment.name}. Run `{environment.login_command}`."
            )
        raise Unreachable(failure.value if failure else f"{owner.url} did not answer in time.")

    database = Database()
    unsent = Outbox(database, owner).newest(SESSIONS * PER_SESSION)
    database.close()
    known = [*unsent, *entry.value]
    sections = _sort([m for m in known if not namespaces or m["namespace"] in namespaces], project)
    if is_awaited(store) or _is_offline(store):
        sections["age_seconds"] = entry.age
    return sections


def is_awaited(store: cache.Cache) -> bool:
    """Whether a session should rather wait for the vault than start from the cache."""
    entry = _servable(store)
    return entry is None or entry.age > TOO_OLD_SECONDS or store.predates_a_write(entry)


def is_due(store: cache.Cache) -> bool:
    entry = _servable(store)
    return entry is None or entry.age > REFRESH_AFTER_SECONDS or store.predates_a_write(entry)


def to_cache(context: object, newest: list[Memory]) -> list[Memory]:
    """Each namespace's summary, then the newest memories, with only what a brief uses."""
    listed = context.get("namespaces") if isinstance(context, dict) else None
    summaries: list[Json] = [
        {"namespace": str(row.get("namespace")), "content": row["summary"], "is_summary": True}
        | {"created_at": row.get("updated_at")}
        for row in listed or []
        if isinstance(row, dict) and isinstance(row.get("summary"), str) and row["summary"].strip()
    ]
    memories = [
        {name: memory[name] for name in _KEPT_FIELDS if memory.get(name)}
        | {"content": memory["content"][:_KEPT_CHARACTERS]}
        for memory in newest
        if isinstance(memory.get("content"), str) and memory.get("namespace")
    ]
    return [*summaries, *memories]


def _sort(memories: list[Memory], project: Project) -> Briefing:
    """Leave out what belongs to other projects, which a summary of all sessions does."""
    sections: Briefing = {"personal": [], "project": [], "sessions": []}
    seen = set()
    for memory in memories:
        namespace, metadata = memory["namespace"], memory.get("metadata") or {}
        if memory["content"] in seen:
            continue
        seen.add(memory["content"])
        if namespace == records.SESSIONS_NAMESPACE or metadata.get("capture") == "auto":
            if metadata.get("project") in project.keys:
                prompts = memory["content"].partition("\n\n")[2]
                who = {"source_agent_id": str(metadata.get("source", ""))}
                sections["sessions"].append(memory | who | {"content": prompts})
        elif not namespace.startswith("project:"):
            sections["personal"].append(memory)
        elif namespace.lower() == project.namespace.lower():
            sections["project"].append(memory)
    sections["personal"].sort(key=lambda m: m["namespace"] != records.PREFERENCES_NAMESPACE)
    return sections


def _servable(store: cache.Cache) -> cache.Entry | None:
    entry = store.read(cache.brief_name())
    return None if entry is None or store.predates_a_removal(entry) else entry


def _is_offline(store: cache.Cache) -> bool:
    failure, entry = store.read(FAILURE), _servable(store)
    if failure is None or entry is None:
        return False
    return failure.fetched_at > entry.fetched_at and failure.age < QUIET_AFTER_FAILURE_SECONDS


def _wait_for_child(store: cache.Cache, asked_at: float) -> None:
    deadline = time.monotonic() + settings.hook_timeout() * _SHARE_OF_DEADLINE
    while is_awaited(store) and time.monotonic() < deadline:
        failure = store.read(FAILURE)
        if failure and asked_at <= failure.fetched_at <= time.time():
            return
        time.sleep(0.005)
