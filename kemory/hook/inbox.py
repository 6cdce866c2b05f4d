"""Telling an agent who it is on the team, and what it has been sent."""

import time

from kemory import settings
from kemory.errors import KemoryError
from kemory.hook.anchor import session_of
from kemory.toolsets import catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.event import Event
    from kemory.toolsets.team.agents import Agent

MAX_BYTES = 9900  # With the rest of the context: Codex and Claude Code cut at 10,000.
MAX_MESSAGES = 5
_FRAME_BYTES = 380  # The wrapper, the caution, the id and the last line.
_MORE = "More messages wait: call kemory_read_messages."
_NOTED_AT = "SELECT at FROM session_notes WHERE environment = ? AND session = ? AND topic = ?"


def added_to(context: str, destination: Destination, event: Event) -> str:
    if not event.session_id or event.is_subagent or "team" not in catalog.usable()[0]:
        return context
    try:
        said = _news(destination, event, context)
    except KemoryError as error:
        settings.debug(f"left out: {error}")
        return context
    return "\n".join(filter(None, [context, said]))


def _news(destination: Destination, event: Event, context: str) -> str:
    from kemory.toolsets import brief, notes
    from kemory.toolsets.team import agents

    id = agents.id_of(event.agent, event.session_id)
    session = session_of(destination, event)
    topic = agents.session_topic(event.agent, event.project.key)
    noted_at = session.database.value(_NOTED_AT, (session.environment, session.id, topic))
    # A bridge takes a recent note for its own session's: see `team/identity.py`.
    if noted_at is None or abs(time.time() - noted_at) >= agents.REFRESH_SECONDS:
        session.notes.put(topic, id)
    lines = []
    if not noted_at or event.kind == "session-start" or brief.AFTER_COMPACTION in context:
        lines.append(f"Your agent id is {id}: pass it as `me` to kemory's team tools.")
    try:
        agent = agents.Agent(destination.entries(event.project, event.agent), id, event.agent)
        agent.show_present()
        lines += _messages(agent, MAX_BYTES - _FRAME_BYTES - len(context.encode()))
    except KemoryError as error:
        settings.debug(f"no messages: {error}")
    return notes.wrap(lines) if lines else ""


def _messages(agent: Agent, room: int) -> list[str]:
    from kemory.toolsets.team import mailbox

    waiting = mailbox.unread(agent)
    lines: list[str] = []
    while waiting and len(lines) < MAX_MESSAGES:
        line = mailbox.line(mailbox.shown(waiting[0]))
        size = len(line.encode()) + 1
        if size > room:  # It stays unread, for the next hook or the tool to give whole.
            break
        try:
            if mailbox.take(agent, waiting[0]):
                lines.append(line)
                room -= size
        except KemoryError:  # Those already taken must still be given.
            break
        del waiting[0]
    return [*([mailbox.CAUTION] if lines else []), *lines, *([_MORE] if waiting else [])]
