"""`hook session-start`: hand the model its brief."""

from __future__ import annotations

from kemory import settings
from kemory.hook import capture, dialects, inbox, recall
from kemory.hook.destination import Destination
from kemory.toolsets import brief, catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event


def session_start(event: Event) -> str | None:
    destination = Destination(event.environment)
    try:
        source = event.field("source")
        if not _is_due(destination, event, source):
            return None
        capture.begin_session(destination, event)
        context = compose(destination, event, compacted=source == "compact")
        context = inbox.added_to(context, destination, event)
    finally:
        destination.close()
    return dialects.give_context(context, event) if context else None


def _is_due(destination: Destination, event: Event, source: str) -> bool:
    session = capture.session_of(destination, event)
    if not event.dialect.hears_start:
        session.notes.take("briefed")  # The next prompt gets it.
        return False
    # Devin runs two clients' hook files, and is not known to name its sessions.
    if event.dialect.asks_once or not (event.session_id or event.agent == "devin"):
        return True
    destination.database.set_hurried(True)
    if session.is_first("start", f"{source} {event.project.key}", briefly=True):
        return True
    settings.debug("another hook gives this start's brief")
    return False


def compose(destination: Destination, event: Event, *, compacted: bool) -> str:
    if not brief.is_on():
        settings.debug("KEMORY_CONTEXT is off")
        return ""
    known = destination.briefing(event.project, brief.namespaces())
    if event.kind == "prompt" and not compacted:  # This session's first prompt is not its past.
        known["sessions"] = [
            m for m in known["sessions"] if m.get("session_id") != event.session_id
        ]
    leading = catalog.sections(lambda: destination.entries(event.project), event.project)
    context, memories = brief.compose(known, event.project, compacted=compacted, leading=leading)
    destination.note_recall("session-start", memories, matched=False)
    recall.note_given(capture.session_of(destination, event), memories)
    settings.debug(f"gave {len(memories)} notes in {len(context)} characters")
    return context
