"""`hook session-start`: hand the model its brief."""

from __future__ import annotations

from kemory import settings
from kemory.hook import capture, dialects
from kemory.toolsets import brief
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event


def session_start(event: Event) -> str | None:
    database = Database()
    try:
        capture.begin_session(database, event)
        if not settings.switch("KEMORY_CONTEXT", True):
            settings.debug("KEMORY_CONTEXT is off")
            return None
        vault = EmbeddedVault(database, event.project, event.agent)
        context, memories = brief.compose(vault, compacted=event.field("source") == "compact")
        vault.note_recall("session-start", memories, matched=False)
    finally:
        database.close()
    settings.debug(f"gave {len(memories)} notes in {len(context)} characters")
    return dialects.give_context(context, event)
