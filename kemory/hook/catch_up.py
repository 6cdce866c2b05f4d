"""Storing the prompts that a project's sessions left in their transcripts when they died."""

from kemory import hook_runs, project, settings
from kemory.errors import KemoryError
from kemory.hook import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.hook.sessions import Session

SESSIONS_IN_HOOK = 5  # As many as a brief shows.
BYTES_IN_HOOK = 4 << 20


def at_start(event: Event, session: Session) -> None:
    """What is quick is in time for the brief. A child does the rest."""
    left = _left_behind(session)
    room, done = BYTES_IN_HOOK, 0
    for earlier, unread in left[:SESSIONS_IN_HOOK]:
        if unread <= room:
            room, done = room - unread, done + 1
            _store(earlier)
    if done < len(left):
        from kemory.hook import later

        try:
            later.hand_over(event)
        except OSError as error:
            settings.debug(f"cannot catch up in the background: {error}")


def in_full(session: Session) -> None:
    for earlier, _ in _left_behind(session):
        _store(earlier)


def _left_behind(session: Session) -> list[tuple[Session, int]]:
    return [(one, unread) for one, unread in sessions.with_unread(session) if _still_captures(one)]


def _still_captures(earlier: Session) -> bool:
    """Its client may have been disconnected since its last hook, or its folder turned off."""
    if hook_runs.is_disconnected(earlier.agent):
        return False
    try:
        return project.find(earlier.folder).captures
    except (OSError, KemoryError) as error:
        settings.debug(f"cannot catch up in {earlier.folder}: {error}")
        return False


def _store(earlier: Session) -> None:
    from kemory.hook import following

    try:
        following.store_new(earlier, {"capture_kind": "flush", "end_reason": "unknown"})
    except (OSError, KemoryError) as error:  # The next start tries again.
        settings.debug(f"cannot catch up with {earlier.transcript}: {error}")
