"""`hook session-start`: hand the model its brief."""

from kemory import hook_runs, settings
from kemory.hook import catch_up, dialects, inbox, recall
from kemory.hook.anchor import session_of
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
        _begin(destination, event)
        context = compose(destination, event, compacted=source == "compact")
        context = inbox.added_to(context, destination, event)
    finally:
        destination.close()
    return dialects.give_context(context, event) if context else None


def _is_due(destination: Destination, event: Event, source: str) -> bool:
    session = session_of(destination, event)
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


def _begin(destination: Destination, event: Event) -> None:
    """Note a new session, and pick up what the last ones here left uncaptured when they died."""
    session = session_of(destination, event)
    if event.field("source") not in ("clear", "compact"):  # Else its hooks may be from before.
        hook_runs.note_connected(event.agent)
    if session.is_off or event.is_subagent:
        return
    destination.database.set_hurried(True)
    catch_up.at_start(event, session)
    is_new = event.field("source") in ("startup", "new", "clear") and not session.position()
    if is_new and session.transcript:
        destination.database.run_if_free(session.saving(0, 0))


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
    recall.note_given(session_of(destination, event), memories)
    settings.debug(f"gave {len(memories)} notes in {len(context)} characters")
    return context
