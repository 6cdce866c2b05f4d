"""The few memories that a prompt calls for, each once in a session."""

from kemory import config, settings
from kemory.errors import KemoryError
from kemory.toolsets import brief, notes, staleness
from kemory.vault import scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.event import Event
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Memory

MOST = 3
WIDTH = 700
_GIVEN = "given"
_LOCK_WAIT_MS = 750  # Some clients capture the same prompt at the same moment.


def for_prompt(destination: Destination, event: Event, session: Session) -> str:
    if config.get("prompt-recall") == "off" or not brief.is_on():
        return ""
    database = destination.memories(event.project, brief.namespaces())
    if not database:
        return ""
    from kemory.vault.search import pertinent

    live = scope.live_in(database, brief.namespaces())
    within = scope.seen_from(event.project, live)
    found = pertinent.to_prompt(database, event.prompt, within)
    session.database.set_hurried(True, _LOCK_WAIT_MS)
    fresh = _claim(session, found)
    session.database.set_hurried(True)
    settings.debug(f"{len(found)} memories bear on the prompt; giving {len(fresh)}")
    if not fresh:
        return ""
    destination.note_recall("prompt", fresh, matched=True)
    checker = staleness.Checker(event.project, staleness.HOOK_BYTES)
    shown = [pertinent.focused(memory, event.prompt, WIDTH) for memory in fresh]
    return notes.in_full([checker.mark(memory) for memory in shown], WIDTH)


def note_given(session: Session, memories: list[Memory]) -> None:
    try:
        session.database.set_hurried(True)
        _claim(session, [memory for memory in memories if "memory_id" in memory], len(memories))
    except KemoryError as error:
        settings.debug(f"could not note what was given: {error}")


def _claim(session: Session, found: list[Memory], most: int = MOST) -> list[Memory]:
    """In one transaction, since a client may run a hook twice at once."""
    if not (session.id and found):
        return found[:most]
    with session.database:
        given = session.notes.get(_GIVEN).split()
        fresh = [memory for memory in found if _short_id(memory) not in given][:most]
        if fresh:
            session.notes.put(_GIVEN, " ".join([*given, *map(_short_id, fresh)]))
    return fresh


def _short_id(memory: Memory) -> str:
    return str(memory["memory_id"])[:13]
