"""`ask` for a vault that has no model to write an answer: the memories that bear on it."""

from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json, Question, Vault

DEFAULT_LIMIT = 10


def gather(vault: Vault, question: Question) -> Json:
    if "memory" not in question.get("types", ["memory"]):
        raise KemoryError("Only memories can be asked about in this vault. Leave out --type.")
    page = vault.search(
        {
            "query": question["query"],
            "limit": question.get("limit", DEFAULT_LIMIT),
            "offset": 0,
            "search_mode": "hybrid",
            "all_projects": not vault.project.name,
        }
    )
    vault.note_recall("cli", page["items"], matched=True)
    items = [
        {
            "type": "memory",
            "memory_id": memory.get("memory_id"),
            "title": None,
            "namespace": memory.get("namespace"),
            "captured_at": memory.get("occurred_at") or memory.get("created_at"),
            "snippet": memory.get("content"),
            "metadata": memory.get("metadata"),
        }
        for memory in page["items"]
    ]
    return {"synthesized": False, "answer": None, "items": items}
