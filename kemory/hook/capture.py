"""`hook capture`: store what the person typed, redacted, exactly once."""

import os
import time
import zlib

from kemory import settings, text
from kemory.hook import batches, following, prompts
from kemory.hook.anchor import session_of
from kemory.hook.destination import Destination

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.hook.prompts import Prompt
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Json

FLUSH_WAIT_SECONDS = 0.6


def capture(event: Event) -> str | None:
    if event.is_subagent:
        settings.debug("a sub-agent's task is not a prompt")
        return None
    destination = Destination(event.environment)
    try:
        session = session_of(destination, event)
        session.notes.take("start")  # Any start from here on is a new one.
        no_brief_follows = event.agent == "copilot" or not event.dialect.hears_start
        if no_brief_follows and event.name.lower() == "precompact":
            session.notes.put("compacted")
        if session.is_off:
            event.custody.acquire()
            settings.debug("capture is off")
            following.skip_to_end(session)
        elif not event.captures_payload:
            _let_copilot_flush(event)
            least = settings.number("KEMORY_CAPTURE_MIN_NEW_TURNS", 1) if event.ends_a_turn else 1
            following.store_new(
                session, _circumstances(event), int(least), _turn_of(event, session)
            )
        else:
            capture_payload(destination, event)
    finally:
        destination.close(deliver_now=True)
    return None


def capture_payload(destination: Destination, event: Event) -> None:
    """Store the prompts that the client hands to the hook itself."""
    session = session_of(destination, event)
    found = [] if session.is_off else batches.redacted(prompts.in_payload(event.payload))
    if not found:
        event.custody.acquire()
        if event.ends_a_turn:
            session.notes.take("turn")
        return
    with session.database:
        if not _is_double(event, session, found[0]):
            destination.keep(session, session.claim(found, rereading=False), _circumstances(event))
        event.custody.acquire()  # If they were handed over, the process ends here, uncommitted.


def _is_double(event: Event, session: Session, prompt: Prompt) -> bool:
    """With no id to go by, the same words are a double until the turn ends or time passes."""
    if not event.dialect.captures_at_prompt or prompts.turn_in(event.payload):
        return False
    prompt.echo = False
    return not session.is_first("turn", f"{zlib.crc32(prompt.text.encode()):x}", briefly=True)


def _circumstances(event: Event) -> Json:
    trigger = event.field("trigger")
    reason = event.field("reason") or (f"compact-{trigger}" if trigger else "unknown")
    kind = "incremental" if event.ends_a_turn or event.kind == "prompt" else "flush"
    return {"capture_kind": kind, "end_reason": text.one_line(reason, 40)}


def _turn_of(event: Event, session: Session) -> str:
    """The typed prompt of a Gemini turn that is going on because a stop hook spoke."""
    if event.name != "AfterAgent":
        return ""
    typed = batches.redacted(prompts.in_payload(event.payload))
    return typed[0].text if typed and session.has(typed[0]) else ""


def _let_copilot_flush(event: Event) -> None:
    """Copilot writes its transcript a moment late, which matters only at a session's last hook."""
    ended_at = event.payload.get("timestamp")
    if (event.agent, event.name.lower()) != ("copilot", "sessionend") or type(ended_at) is not int:
        return
    deadline = time.monotonic() + FLUSH_WAIT_SECONDS
    while time.monotonic() < deadline:
        if os.path.exists(event.transcript) and os.path.getmtime(event.transcript) > ended_at / 1e3:
            return
        time.sleep(0.01)
