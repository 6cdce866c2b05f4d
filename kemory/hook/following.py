"""Following a session's transcript: storing its new prompts, or passing over them."""

import os

from kemory import settings
from kemory.hook import batches
from kemory.hook.transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Json

_SKIMMED_BYTES = 4 << 20  # At the end of what is skipped, for ids and for a compaction.


def skip_to_end(session: Session) -> None:
    """What is typed while capture is off must not be picked up once it is on again."""
    if not os.path.isfile(session.transcript):
        return
    with open(session.transcript, "rb") as file:
        transcript = Transcript(file)
        end = transcript.size
        read_to, _ = session.position() or (0, 0)
        typed, _ = transcript.read(max(read_to, end - _SKIMMED_BYTES), _SKIMMED_BYTES)
        with session.database:
            session.withhold(typed)
            session.note_skipped(read_to, end)
            session.database.run(*session.saving(end, transcript.fingerprint(end)))
        if transcript.was_compacted:
            session.notes.put("compacted")


def store_new(session: Session, circumstances: Json, least: int = 1, only: str = "") -> None:
    with open(session.transcript, "rb") as file:
        transcript = Transcript(file)
        if transcript.is_subagents():
            settings.debug("a sub-agent's transcript holds no prompts")
            end = transcript.size  # So that no later start comes back to it.
            session.database.run(*session.saving(end, transcript.fingerprint(end)))
            return
        transcript.skipped = session.skipped_elsewhere(transcript)
        mark = None
        if session.destination.outbox:
            from kemory.hook.shared_marks import SharedMark

            mark = SharedMark(session.id, transcript)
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
