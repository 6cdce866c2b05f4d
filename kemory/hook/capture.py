"""`hook capture`: store what the person typed, redacted, exactly once."""

from __future__ import annotations

import os
import time
import zlib

from kemory import project, settings, text
from kemory.errors import KemoryError
from kemory.hook import anchor, batches, prompts, sessions
from kemory.hook.destination import Destination
from kemory.hook.shared_marks import SharedMark
from kemory.hook.transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Json

CATCH_UP_SESSIONS = 3
CATCH_UP_BYTES = 4 << 20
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
            settings.debug("capture is off")
            _skip_to_end(session)
        elif session.transcript and "prompts" not in event.payload:
            _let_copilot_flush(event)
            least = settings.number("KEMORY_CAPTURE_MIN_NEW_TURNS", 1) if event.ends_a_turn else 1
            _capture_transcript(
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
    if session.is_off:
        return
    found = batches.redacted(prompts.in_payload(event.payload))
    if not found:
        if event.ends_a_turn:
            session.notes.take("turn")
        return
    with session.database:
        if event.dialect.captures_at_prompt and not prompts.turn_in(event.payload):
            # With no id to go by, the same words are a double until the turn ends or time passes.
            found[0].echo = False
            words = f"{zlib.crc32(found[0].text.encode()):x}"
            if not session.is_first("turn", words, briefly=True):
                return
        destination.keep(session, session.claim(found, rereading=False), _circumstances(event))


def begin_session(destination: Destination, event: Event) -> None:
    """Note a new session, and pick up what the last ones here left uncaptured when they died."""
    session = session_of(destination, event)
    sessions.forget_old(destination)
    if session.is_off or event.is_subagent:
        return
    destination.database.set_hurried(True)
    for earlier, read_to in sessions.latest(destination, event.project.key, CATCH_UP_SESSIONS):
        try:
            is_behind = 0 < os.path.getsize(earlier.transcript) - read_to < CATCH_UP_BYTES
            # Its folder may have turned capture off after its last hook.
            if is_behind and project.find(earlier.folder).captures:
                _capture_transcript(earlier, {"capture_kind": "flush", "end_reason": "unknown"})
        except (OSError, KemoryError) as error:
            settings.debug(f"cannot catch up with {earlier.transcript}: {error}")
    is_new = event.field("source") in ("startup", "new", "clear") and not session.position()
    if is_new and session.transcript:
        destination.database.run_if_free(session.saving(0, 0))


def was_compacted(destination: Destination, event: Event) -> bool:
    """Whether the session was, since its last prompt. For clients that start no hook then."""
    session = session_of(destination, event)
    if event.agent == "gemini-cli" and os.path.isfile(session.transcript):
        if session.is_off:
            _skip_to_end(session)
        else:
            _capture_transcript(session, {"capture_kind": "incremental", "end_reason": "unknown"})
    return not event.is_subagent and session.notes.take("compacted")


def session_of(destination: Destination, event: Event) -> Session:
    """The event's session. From here on, `event.project` is the one that it began in."""
    if not event.session:
        event.session = anchor.open_session(destination, event)
        if event.opens_a_session and event.session.was_off:
            _skip_to_end(event.session)  # It may have died before a hook could.
    return event.session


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


def _skip_to_end(session: Session) -> None:
    """What is typed while capture is off must not be picked up once it is on again."""
    if os.path.isfile(session.transcript):
        with open(session.transcript, "rb") as file:
            transcript = Transcript(file)
            end = transcript.size
            if session.agent == "gemini-cli":  # Only its transcript tells of a compaction.
                read_to, _ = session.position() or (0, 0)
                transcript.read(max(read_to, end - CATCH_UP_BYTES), CATCH_UP_BYTES)
                if transcript.was_compacted:
                    session.notes.put("compacted")
            with session.database:
                session.note_skipped((session.position() or (0, 0))[0], end)
                session.database.run(*session.saving(end, transcript.fingerprint(end)))


def _capture_transcript(
    session: Session, circumstances: Json, least: int = 1, only: str = ""
) -> None:
    with open(session.transcript, "rb") as file:
        transcript = Transcript(file)
        if transcript.is_subagents():
            settings.debug("a sub-agent's transcript holds no prompts")
            return
        mark = SharedMark(session.id, transcript) if session.destination.outbox else None
        not_before = mark.stored_by_others_up_to() if mark else 0
        session.note_skipped(0, not_before)
        end = _read_on(session, transcript, circumstances, least, only, not_before)
        if mark:
            mark.advance(end)
        if transcript.was_compacted:
            session.notes.put("compacted")


def _read_on(
    session: Session,
    transcript: Transcript,
    circumstances: Json,
    least: int,
    only: str,
    not_before: int,
) -> int:
    """Store the transcript's new prompts, step by step, and return the offset reached."""
    while True:
        saved = session.position()
        start = max(saved[0] if saved else 0, not_before)
        rereading = not saved or transcript.fingerprint(saved[0]) != saved[1]
        if rereading and not not_before:
            found, end = transcript.read_last(batches.max_prompts())
        else:
            found, end = transcript.read(not_before if rereading else start)
        if end == start and not rereading:
            return end
        if 0 < len(found) < least and end >= transcript.size:
            settings.debug(f"waiting for {least} new prompts")
            return start
        found = [prompt for prompt in batches.redacted(found) if only in ("", prompt.text)]
        with session.database:
            if session.position() == saved:  # Else a parallel hook was quicker.
                fresh = session.claim(found, rereading=rereading)
                session.destination.keep(session, fresh, circumstances)
                session.database.run(*session.saving(end, transcript.fingerprint(end)))
