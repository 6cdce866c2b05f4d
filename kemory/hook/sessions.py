"""How far each session has been captured. Saved in the transaction that stores its prompts."""

from __future__ import annotations

import time
import zlib

from kemory import clock
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.prompts import Prompt

DOUBLE_SECONDS = 5  # The hooks that one event starts all begin within this time.


class Session:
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

    def position(self) -> tuple[int, int] | None:
        """The offset reached in this transcript with its fingerprint, or None if it is new."""
        rows = self.database.run(
            "SELECT read_to, fingerprint FROM sessions"
            " WHERE destination = ? AND id = ? AND transcript = ?",
            (self.destination.name, self.id, self.transcript),
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def saving(self, read_to: int, fingerprint: int) -> tuple[str, tuple[object, ...]]:
        """The statement that saves a position."""
        who = (self.destination.name, self.id, self.agent, self.project, self.transcript)
        sql = "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        return sql, (*who, read_to, fingerprint, clock.now())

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
            self.database.run_many(
                "INSERT OR IGNORE INTO captured_prompts VALUES (?)", [(mark,) for mark in marks]
            )
            fresh.append(prompt)
        return fresh

    def has(self, prompt: Prompt) -> bool:
        """Whether a prompt with this text has been captured in this session."""
        return self._is_marked(self._text_mark(prompt))

    def is_first(self, topic: str, value: str = "", *, briefly: bool = False) -> bool:
        """Whether this hook is the first to note `value`: ever, or `briefly` for this event.

        If the vault is too busy to take the note, it says yes.
        """

        def is_noted() -> bool:
            latest, _, at = self._note(topic).rpartition(" ")
            is_recent = bool(at) and (not briefly or abs(time.time() - float(at)) < DOUBLE_SECONDS)
            return is_recent and latest == value

        if is_noted():
            return False
        try:
            with self.database:
                if is_noted():
                    return False
                self.database.run(*self._forgetting(topic))
                mark = f"{self._span(topic)[0]}{value} {time.time():.3f}"
                self.database.run("INSERT INTO captured_prompts VALUES (?)", (mark,))
        except KemoryError:
            return not is_noted()
        return True

    def forget(self, *topics: str) -> None:
        if noted := [topic for topic in topics if self._note(topic)]:
            self.database.run_if_free(*map(self._forgetting, noted))

    def _note(self, topic: str) -> str:
        span = self._span(topic)
        sql = "SELECT mark FROM captured_prompts WHERE mark >= ? AND mark < ?"
        return str(self.database.value(sql, span) or "").removeprefix(span[0])

    def _forgetting(self, topic: str) -> tuple[str, tuple[str, str]]:
        return "DELETE FROM captured_prompts WHERE mark >= ? AND mark < ?", self._span(topic)

    def _span(self, topic: str) -> tuple[str, str]:
        """The bounds of the marks on one topic."""
        start = f"{self.environment} {self.id} {topic}"
        return f"{start}:", f"{start};"

    def note_compaction(self) -> None:
        self.database.run("INSERT OR IGNORE INTO captured_prompts VALUES (?)", self._compacted)

    def take_compaction(self) -> bool:
        """Whether one was noted since this was last asked."""
        noted = self._is_marked(*self._compacted)
        if noted:
            self.database.run_if_free(
                ("DELETE FROM captured_prompts WHERE mark = ?", self._compacted)
            )
        return noted

    @property
    def _compacted(self) -> tuple[str]:
        return (f"{self.environment} {self.id} compacted",)

    def _is_marked(self, mark: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM captured_prompts WHERE mark = ?", (mark,)))

    def _text_mark(self, prompt: Prompt) -> str:
        return f"{self.environment} {self.id} {zlib.crc32(prompt.text.encode()):x}"

    def _id_mark(self, prompt: Prompt) -> str:
        # A short id, such as a counter or a time, is unique only within its session.
        owner = "" if len(prompt.id) >= 30 else self.id
        return f"{self.environment} {owner} #{prompt.id} {zlib.crc32(prompt.text.encode()):x}"


def latest(destination: Destination, project: str, count: int) -> list[tuple[Session, int]]:
    """A project's most recent sessions, each with the offset reached in its transcript."""
    rows = destination.database.run(
        "SELECT id, agent, transcript, read_to FROM sessions WHERE destination = ? AND project = ?"
        " ORDER BY seen_at DESC LIMIT ?",
        (destination.name, project, count),
    )
    return [(Session(destination, id, agent, project, path), to) for id, agent, path, to in rows]
