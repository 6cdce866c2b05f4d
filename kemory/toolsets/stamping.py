"""Writing a memory together with fresh stamps of the files that it names."""

from contextlib import suppress

from kemory.errors import KemoryError
from kemory.toolsets import staleness
from kemory.vault.interface import Draft, Json, Memory, Vault


def store(vault: Vault, draft: Draft) -> Memory:
    if not vault.project.root:  # A server has no checkout, and keeps the client's stamps.
        return vault.store(draft)
    metadata = _stamped(vault, draft["content"], draft.get("metadata", {}), draft.get("namespace"))
    stored = vault.store({**draft, "metadata": metadata} if metadata else draft)
    known = stored.get("metadata") or {}
    if stored.get("dedup") and stored.get("content") == draft["content"]:
        # Saying it again confirms it, but a vault keeps what the first one had.
        fresh = _stamped(vault, draft["content"], known, stored.get("namespace"))
        if fresh != known:
            with suppress(KemoryError):  # Not every vault can edit; the memory itself is there.
                stored |= vault.edit(stored["memory_id"], {"metadata": fresh}) | {
                    "dedup": stored["dedup"]
                }
    return staleness.without_stamps(stored)


def edit(vault: Vault, memory_id: str, changes: Draft) -> Memory:
    """Only giving the text refreshes the stamps: a new tag or a pin confirms nothing."""
    if "content" in changes and vault.project.name and vault.project.root:
        old = vault.get(memory_id)
        namespace = changes.get("namespace") or old.get("namespace")
        is_here = old.get("project") in (None, *vault.project.keys) or "namespace" in changes
        if is_here and staleness.is_of(vault.project, namespace):
            known = changes.get("metadata", old.get("metadata") or {})
            if (fresh := _stamped(vault, changes["content"], known, namespace)) != known:
                changes = {**changes, "metadata": fresh}
    return staleness.Checker(vault.project).mark(vault.edit(memory_id, changes))


def _stamped(vault: Vault, content: str, metadata: Json, namespace: str | None) -> Json:
    stamps = staleness.stamps(content, metadata, namespace, vault.project)
    rest = {name: value for name, value in metadata.items() if name != staleness.KEY}
    return rest | ({staleness.KEY: stamps} if stamps else {})
