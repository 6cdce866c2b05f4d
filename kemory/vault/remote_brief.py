"""A remote vault's brief, from the cache. The background child does the fetching."""

from kemory.vault import cache, copies, records
from kemory.vault.outbox import without_heading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import Briefing, Json, Memory

_KEPT_CHARACTERS = 8000
_KEPT_FIELDS = ("memory_id", "namespace", "metadata", "session_id", "occurred_at", "created_at")


def briefing(
    environment: Environment,
    project: Project,
    namespaces: list[str],
    unsent: list[Memory],
    until: float | None = None,
) -> Briefing:
    copy = copies.Copy(environment, cache.brief_name())
    entry = copy.obtain(until or copies.deadline(copies.PATIENT))
    known = [*unsent, *entry.value]
    sections = _sort([m for m in known if not namespaces or m["namespace"] in namespaces], project)
    if copy.is_behind():
        sections["age_seconds"] = entry.age
    return sections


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
                sections["sessions"].append(without_heading(memory))
        elif not namespace.startswith("project:"):
            sections["personal"].append(memory)
        elif namespace.lower() == project.namespace.lower():
            sections["project"].append(memory)
    sections["personal"].sort(key=lambda m: m["namespace"] != records.PREFERENCES_NAMESPACE)
    return sections
