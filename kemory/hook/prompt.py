"""`hook prompt`: what belongs at the start of a turn."""

import os

from kemory import settings
from kemory.errors import KemoryError
from kemory.hook import dialects, inbox, recall
from kemory.hook.anchor import session_of
from kemory.hook.destination import Destination

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.hook.sessions import Session


def prompt(event: Event) -> str | None:
    if event.is_subagent:
        return None
    destination = Destination(event.environment)
    try:
        if event.dialect.captures_at_prompt:
            from kemory.hook import capture

            capture.capture_payload(destination, event)
        context = _context(destination, event) if event.dialect.hears_prompt else ""
    finally:
        destination.close(deliver_now=event.dialect.captures_at_prompt)
    return dialects.give_context(context, event) if context else None


def _context(destination: Destination, event: Event) -> str:
    """All that the model is told with this prompt."""
    parts = []
    for part in (_brief_if_due, recall.for_prompt):
        try:
            parts.append(part(destination, event, session_of(destination, event)))
        except KemoryError as error:
            settings.debug(f"left out: {error}")
    return inbox.added_to("\n".join(filter(None, parts)), destination, event)


def _brief_if_due(destination: Destination, event: Event, session: Session) -> str:
    """For a client that takes none at the start, or starts no hook after a compaction."""
    compacted = _was_compacted(event, session)
    destination.database.set_hurried(True)
    is_first = not event.dialect.hears_start and session.is_first("briefed")
    if not (is_first or (compacted and session.is_first("start", "compact", briefly=True))):
        return ""
    from kemory.hook.session_start import compose

    return compose(destination, event, compacted=compacted)


def _was_compacted(event: Event, session: Session) -> bool:
    """Since its last prompt. Gemini tells of it only in its transcript."""
    if event.agent == "gemini-cli" and os.path.isfile(session.transcript):
        from kemory.hook import following

        if session.is_off:
            following.skip_to_end(session)
        else:
            following.store_new(session, {"capture_kind": "incremental", "end_reason": "unknown"})
    return session.notes.take("compacted")
