"""The little that we require of a remote vault's answers. Everything else is optional."""

from kemory.errors import KemoryError
from kemory.vault.refusals import MAY_HAVE_ARRIVED, MaybeArrived

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json, Memory


def as_object(answer: object, *required: str, writes: bool = False) -> Json:
    if isinstance(answer, dict) and all(answer.get(name) is not None for name in required):
        return answer
    raise unexpected(writes=writes)


def as_memory(answer: object, *, writes: bool = False) -> Memory:
    return as_object(answer, "memory_id", *(() if writes else ("content",)), writes=writes)


def as_rows(answer: object, key: str = "items") -> list[Json]:
    """A list of objects, bare or under `key`."""
    rows = answer.get(key) if isinstance(answer, dict) else answer
    if not isinstance(rows, list):
        raise unexpected()
    return [as_object(row) for row in rows]


def tags(memory: Memory) -> list[str]:
    metadata = memory.get("metadata")
    found = metadata.get("tags") if isinstance(metadata, dict) else None
    return [str(tag) for tag in found] if isinstance(found, list) else []


def unexpected(*, writes: bool = False) -> KemoryError:
    message = "The answer is not what a kemory vault sends. Check its URL with `kemory envs`."
    return MaybeArrived(f"{message} {MAY_HAVE_ARRIVED}") if writes else KemoryError(message)
