"""Finding the recorded failures that occur in a command's output. Hooks import this."""

from kemory.toolsets.journal import book

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import EntryStore, Memory


def occurring_in(entries: EntryStore, output: str, states: list[str]) -> list[Memory]:
    """The closest fit first. How often a failure was seen counts for nothing."""
    if not book.read(entries, {"kinds": ["failure"], "states": states, "limit": 1}):
        return []
    from kemory.toolsets.journal import signature

    if not (lines := signature.lines_of(output)):
        return []
    topics = signature.topics(lines)
    filed = book.read(entries, {"kinds": ["failure"], "states": states, "topics": topics})
    fits = [(signature.fit(book.texts(entry, "pattern"), lines), entry) for entry in filed]
    return [entry for fit, entry in sorted(fits, key=lambda pair: -pair[0]) if fit]
