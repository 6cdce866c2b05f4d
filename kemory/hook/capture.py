"""`hook capture`: store what the person typed, redacted, exactly once."""

from __future__ import annotations

import os

from kemory import clock, settings, text
from kemory.errors import KemoryError
from kemory.hook import prompts, sessions
from kemory.hook.sessions import Session
from kemory.hook.transcript import Transcript
from kemory.vault import records
from kemory.vault.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.hook.prompts import Prompt
    from kemory.vault.interface import Draft, Json

MAX_PROMPTS = 12
MAX_CHARACTERS = 8000
MAX_PROMPT = 1_000_000  # A longer one could outlast the deadline, and block all that follow.
CATCH_UP_SESSIONS = 3
CATCH_UP_BYTES = 4 << 20


def capture(event: Event) -> str | None:
    if event.is_subagent:
        settings.debug("a sub-agent's task is not a prompt")
        return None
    database = Database()
    try:
        session = _session_of(database, event)
        if not _is_on(event):
            settings.debug("capture is off")
            _skip_to_end(session)
        elif session.transcript and "prompts" not in event.payload:
            least = settings.number("KEMORY_CAPTURE_MIN_NEW_TURNS", 1) if event.ends_a_turn else 1
            _capture_transcript(session, _circumstances(event), int(least))
        else:
            found = _cleaned(prompts.in_payload(event.payload))
            with database:
                _store(session, session.claim(found, rereading=False), _circumstances(event))
    finally:
        database.close()
    return None


def begin_session(database: Database, event: Event) -> None:
    """Note a new session, and pick up what the last ones here left uncaptured when they died."""
    if not _is_on(event) or event.is_subagent:
        return
    environment, project = event.environment.name, event.project.key
    database.set_hurried(True)
    for row in sessions.latest(database, environment, project, CATCH_UP_SESSIONS):
        earlier = Session(
            database, environment, row["id"], row["agent"], project, row["transcript"]
        )
        try:
            if 0 < os.path.getsize(earlier.transcript) - row["read_to"] < CATCH_UP_BYTES:
                _capture_transcript(earlier, {"capture_kind": "flush", "end_reason": "unknown"})
        except (OSError, KemoryError) as error:
            settings.debug(f"cannot catch up with {earlier.transcript}: {error}")
    session = _session_of(database, event)
    is_new = event.field("source") in ("startup", "new", "clear") and not session.position()
    if is_new and session.transcript:
        database.run_if_free(session.saving(0, 0))


def _is_on(event: Event) -> bool:
    return event.project.captures and settings.switch("KEMORY_AUTO_CAPTURE", True)


def _session_of(database: Database, event: Event) -> Session:
    id = event.session_id or os.path.basename(event.transcript).removesuffix(".jsonl")
    path = event.transcript and os.path.abspath(event.transcript)
    name = event.environment.name
    return Session(database, name, id or "nosession", event.agent, event.project.key, path)


def _circumstances(event: Event) -> Json:
    trigger = event.field("trigger")
    reason = event.field("reason") or (f"compact-{trigger}" if trigger else "unknown")
    kind = "incremental" if event.ends_a_turn else "flush"
    return {"capture_kind": kind, "end_reason": text.one_line(reason, 40)}


def _skip_to_end(session: Session) -> None:
    """What is typed while capture is off must not be picked up once it is on again."""
    if os.path.isfile(session.transcript):
        with open(session.transcript, "rb") as file:
            transcript = Transcript(file)
            end = transcript.size
            session.database.run(*session.saving(end, transcript.fingerprint(end)))


def _capture_transcript(session: Session, circumstances: Json, least: int = 1) -> None:
    with open(session.transcript, "rb") as file:
        transcript = Transcript(file)
        if transcript.is_subagents():
            settings.debug("a sub-agent's transcript holds no prompts")
            return
        while True:
            saved = session.position()
            rereading = not saved or transcript.fingerprint(saved[0]) != saved[1]
            if saved and not rereading:
                found, end = transcript.read(saved[0])
                if end == saved[0]:
                    return
            else:
                found, end = transcript.read_last(_max_prompts())
            if 0 < len(found) < least and end >= transcript.size:
                settings.debug(f"waiting for {least} new prompts")
                return
            found = _cleaned(found)
            with session.database:
                if session.position() == saved:  # Else a parallel hook was quicker.
                    _store(session, session.claim(found, rereading=rereading), circumstances)
                    session.database.run(*session.saving(end, transcript.fingerprint(end)))


def _cleaned(found: list[Prompt]) -> list[Prompt]:
    if not found:
        return []
    from kemory import redaction

    for prompt in found:
        public = redaction.strip_private(text.well_formed(prompt.text))
        # Redact well past the cut, so that a secret which straddles it is seen whole.
        prompt.text = redaction.redact(public[: MAX_PROMPT + MAX_CHARACTERS]).strip()
        if len(public) > MAX_PROMPT + MAX_CHARACTERS:
            prompt.text = f"{prompt.text[:-MAX_CHARACTERS]}\n[The rest was too long to keep.]"
    return [prompt for prompt in found if prompt.text]


def _store(session: Session, fresh: list[Prompt], circumstances: Json) -> None:
    settings.debug(f"storing {text.count(len(fresh), 'new prompt')}")
    for lines, at in _batches(fresh):
        origin = {"source": session.agent, "capture": "auto", "turns": len(lines)}
        draft: Draft = {
            "content": "\n".join(lines),
            "namespace": os.environ.get("KEMORY_CAPTURE_NAMESPACE") or records.SESSIONS_NAMESPACE,
            "visibility": os.environ.get("KEMORY_CAPTURE_VISIBILITY") or "user-private",
            "content_type": "text",
            "session_id": session.id,
            "occurred_at": _stamp(at),
            "metadata": origin | circumstances,
        }
        records.insert(
            session.database,
            draft,
            kind=records.PROMPTS,
            project=session.project,
            author=session.agent,
        )


def _batches(fresh: list[Prompt]) -> list[tuple[list[str], str]]:
    """The lines of each memory, with the time of its last prompt."""
    batches: list[tuple[list[str], str]] = []
    for prompt in fresh:
        for piece in _pieces(prompt.text, MAX_CHARACTERS - len("- ")):
            lines = [*batches[-1][0], f"- {piece}"] if batches else []
            if 0 < len(lines) <= _max_prompts() and len("\n".join(lines)) <= MAX_CHARACTERS:
                batches[-1] = (lines, prompt.at)
            else:
                batches.append(([f"- {piece}"], prompt.at))
    return batches


def _pieces(prompt: str, size: int) -> list[str]:
    """A long prompt in parts, cut between lines or words where it has any."""
    pieces, start = [], 0
    while len(prompt) - start > size:
        middle, end = start + size // 2, start + size
        cut = prompt.rfind("\n", middle, end) + 1 or prompt.rfind(" ", middle, end) + 1 or end
        pieces.append(prompt[start:cut])
        start = cut
    return [*pieces, prompt[start:]]


def _max_prompts() -> int:
    return max(1, int(settings.number("KEMORY_CAPTURE_MAX_TURNS", MAX_PROMPTS)))


def _stamp(logged: str) -> str:
    try:
        return clock.parse(logged)
    except KemoryError:
        return clock.now()
