"""How far each session has been captured. Saved in the transaction that stores its prompts."""

from __future__ import annotations

import os
import zlib

from kemory import clock
from kemory.hook.session_notes import SessionNotes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.prompts import Prompt
    from kemory.vault.database import Row

KEPT_SESSIONS = 2000
_SAVE = (
    "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    " ON CONFLICT (id, transcript, destination) DO UPDATE SET seen_at = excluded.seen_at"
)


class Session:
    seen_at = ""  # When it was last active, if not now.

    def __init__(
        self, destination: Destination, id: str, agent: str, project: str, path: str
    ) -> None:
        self.destination = destination
        self.database = destination.database
        self.environment = destination.environment.name
        self.id = id
        self.agent = agent
        self.project = project
        self.transcript = path
        self.folder = ""  # Where it began.
        self.is_off = False  # Whether capture is off for it now,
        self.was_off = False  # and whether it was at its last hook.
        self.notes = SessionNotes(self.database, self.environment, id)

    def anchor(self) -> Row | None:
        """Its saved folder, project and is_off, whichever account it was captured for then."""
        rows = self.database.run(
            "SELECT folder, project, is_off FROM sessions"
            " WHERE id = ? AND transcript = ? AND folder != '' ORDER BY seen_at DESC LIMIT 1",
            (self.id, self.transcript),
        )
        return rows[0] if rows else None

    def save_anchor(self) -> None:
        self.database.run_if_free(
            (_SAVE, self._row(None, None)),
            (
                "UPDATE sessions SET folder = ?, project = ?, is_off = ?"
                " WHERE id = ? AND transcript = ?",
                (self.folder, self.project, self.is_off, self.id, self.transcript),
            ),
        )

    def position(self) -> tuple[int, int] | None:
        """The offset reached in this transcript with its fingerprint, or None if it is new."""
        rows = self.database.run(
            "SELECT read_to, fingerprint FROM sessions"
            " WHERE destination = ? AND id = ? AND transcript = ? AND read_to IS NOT NULL",
            (self.destination.name, self.id, self.transcript),
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def saving(self, read_to: int, fingerprint: int) -> tuple[str, tuple[object, ...]]:
        """The statement that saves a position."""
        sql = f"{_SAVE}, read_to = excluded.read_to, fingerprint = excluded.fingerprint"
        return sql, self._row(read_to, fingerprint)

    def _row(self, read_to: int | None, fingerprint: int | None) -> tuple[object, ...]:
        who = (self.destination.name, self.id, self.agent, self.project, self.transcript)
        return (*who, self.folder, self.is_off, read_to, fingerprint, self.seen_at or clock.now())

    def claim(self, prompts: list[Prompt], *, rereading: bool) -> list[Prompt]:
        """Mark prompts as captured, and return those that were not already.

        A position alone is not enough: resuming or forking copies old prompts to a new file.
        """
        known_texts = {p.text for p in prompts if self.has(p)}
        fresh = []
        for prompt in prompts:
            if prompt.id and self._is_marked(self._id_mark(prompt)):
                continue
            may_be_a_repeat = prompt.echo or (rereading and not prompt.id)
            if may_be_a_repeat and prompt.text in known_texts:
                continue
            if not rereading or prompt.id:
                known_texts.add(prompt.text)
            marks = [self._text_mark(prompt), *([self._id_mark(prompt)] if prompt.id else [])]
            self._mark(marks)
            fresh.append(prompt)
        return fresh

    def has(self, prompt: Prompt) -> bool:
        """Whether a prompt with this text has been captured in this session."""
        return self._is_marked(self._text_mark(prompt))

    def is_first(self, topic: str, value: str = "", *, briefly: bool = False) -> bool:
        """Whether this hook is the first to note `value`: ever, or `briefly` for this event.

        If the vault is too busy to take the note, it says yes.
        """
        return self.notes.put_if_new(topic, value, briefly=briefly)

    def note_skipped(self, start: int, end: int) -> None:
        """This part of the transcript is never to be stored, not even by an import."""
        if start >= end or any(a <= start and end <= b for a, b in self.skipped()):
            return
        topic = f"{self.environment} {self.id} skipped"
        with self.database:
            for a, b in self.skipped():
                if a <= end and start <= b:  # One mark for a stretch, not one for each turn.
                    sql = "DELETE FROM captured_prompts WHERE mark = ?"
                    self.database.run(sql, (f"{topic}:{a} {b}",))
                    start, end = min(a, start), max(b, end)
            self._mark([f"{topic}:{start} {end}"])

    def skipped(self) -> list[tuple[int, int]]:
        topic = f"{self.environment} {self.id} skipped"
        sql = "SELECT mark FROM captured_prompts WHERE mark >= ? AND mark < ?"
        rows = self.database.run(sql, (f"{topic}:", f"{topic};"))
        spans = (mark.rpartition(":")[2].split() for (mark,) in rows)
        return [(int(start), int(end)) for start, end in spans]

    def _mark(self, marks: list[str]) -> None:
        sql = "INSERT INTO captured_prompts VALUES (?) ON CONFLICT DO NOTHING"
        self.database.run_many(sql, [(mark,) for mark in marks])

    def _is_marked(self, mark: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM captured_prompts WHERE mark = ?", (mark,)))

    def _text_mark(self, prompt: Prompt) -> str:
        return f"{self.environment} {self.id} {zlib.crc32(prompt.text.encode()):x}"

    def _id_mark(self, prompt: Prompt) -> str:
        # A short id, such as a counter or a time, is unique only within its session.
        owner = "" if len(prompt.id) >= 30 else self.id
        return f"{self.environment} {owner} #{prompt.id} {zlib.crc32(prompt.text.encode()):x}"


def forget_old(destination: Destination) -> None:
    """A few of the sessions before the latest ones, if their transcripts are gone."""
    rows = destination.database.run(
        "SELECT rowid, transcript FROM sessions"
        " WHERE rowid <= (SELECT max(rowid) FROM sessions) - ? ORDER BY random() LIMIT 20",
        (KEPT_SESSIONS,),
    )
    if gone := [(row,) for row, transcript in rows if not os.path.exists(transcript)]:
        sql = "DELETE FROM sessions WHERE rowid = ?"
        destination.database.run_if_free(*((sql, row) for row in gone))


def latest(destination: Destination, project: str, count: int) -> list[tuple[Session, int]]:
    """A project's most recent sessions that had capture on, each with the offset reached."""
    rows = destination.database.run(
        "SELECT id, agent, transcript, folder, read_to FROM sessions"
        " WHERE destination = ? AND project = ? AND NOT is_off AND read_to IS NOT NULL"
        " AND seen_at <= ? ORDER BY seen_at DESC LIMIT ?",  # Later ones had a wrong clock.
        (destination.name, project, clock.now(86_400), count),
    )
    found = []
    for id, agent, path, folder, read_to in rows:
        session = Session(destination, id, agent, project, path)
        session.folder = folder
        found.append((session, read_to))
    return found
