"""`hook session-start`: hand the model its brief."""

from __future__ import annotations

from kemory import settings
from kemory.hook import capture, dialects
from kemory.hook.destination import Destination
from kemory.toolsets import brief
from kemory.vault import briefing, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event


def session_start(event: Event) -> str | None:
    destination = Destination(event.environment)
    try:
        if not event.starts_a_turn:
            capture.begin_session(destination, event)
        elif not capture.was_compacted(destination, event):
            return None
        if not settings.switch("KEMORY_CONTEXT", True):
            settings.debug("KEMORY_CONTEXT is off")
            return None
        if destination.outbox:
            from kemory.vault import remote_brief

            known = remote_brief.briefing(event.environment, event.project, brief.namespaces())
        else:
            known = briefing.gather(destination.database, event.project, brief.namespaces())
        compacted = event.starts_a_turn or event.field("source") == "compact"
        context, memories = brief.compose(known, event.project.name, compacted=compacted)
        if not destination.outbox:
            usage.note(destination.database, "session-start", memories, matched=False)
    finally:
        destination.close()
    settings.debug(f"gave {len(memories)} notes in {len(context)} characters")
    return dialects.give_context(context, event)
