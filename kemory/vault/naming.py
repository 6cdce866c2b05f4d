"""What every vault makes of an id, and where it files what names no namespace."""

from kemory.errors import UsageError
from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Draft

_ID_CHARACTERS = "0123456789abcdef-"


def is_whole_id(text: str) -> bool:
    """A UUID in lower case."""
    return list(map(len, text.split("-"))) == [8, 4, 4, 4, 12] and not text.strip(_ID_CHARACTERS)


def id_prefix(memory_id: str) -> str:
    prefix = memory_id.strip().lower()
    if not prefix or prefix.strip(_ID_CHARACTERS):
        raise UsageError(f"{memory_id!r} is not a memory id. `kemory ls` shows them.")
    return prefix


def personal_namespace(draft: Draft) -> str:
    is_preference = draft.get("content_type") == "preference"
    return records.PREFERENCES_NAMESPACE if is_preference else records.NOTES_NAMESPACE
