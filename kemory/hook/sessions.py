"""How far each session has been captured. Saved in the transaction that stores its prompts."""

import os
import zlib

from kemory import clock, files, paths
from kemory.hook.session_notes import SessionNotes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.prompts import Prompt
    from kemory.hook.transcript import Transcript
    from kemory.vault.database import Database, Row

KEPT_SESSIONS = 2000
WATCHED_SESSIONS = 100  # In each project, for prompts that no hook has stored.
_UNIQUE_ID_LENGTH = 30
_EVERYWHERE = "*"  # In a mark, in place of an environment's name.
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
        self.is_off = False  # Whether capture is off for it now.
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
            id_marks = self._id_marks(prompt)
            if any(map(self._is_marked, [*id_marks, *_withheld_marks(prompt, "")])):
                continue
            may_be_a_repeat = prompt.echo or (rereading and not prompt.id)
            if may_be_a_repeat and prompt.text in known_texts:
                continue
            if not rereading or prompt.id:
                known_texts.add(prompt.text)
            self._mark([self._text_mark(prompt), *id_marks])
            fresh.append(prompt)
        return fresh

    def withhold(self, prompts: list[Prompt]) -> None:
        """Never to be stored, in any vault, when a fork copies them. No trace of their text."""
        self._mark([mark for prompt in prompts for mark in _withheld_marks(prompt, self.id, "")])

    def has(self, prompt: Prompt) -> bool:
        """Whether a prompt with this text has been captured in this session."""
        return self._is_marked(self._text_mark(prompt))

    def went_to(self, environment: str, prompt: Prompt) -> bool:
        """Whether a prompt was captured for that vault, here or in a session that this copies."""
        marks = [self._text_mark(prompt), *self._id_marks(prompt)]
        return any(self._is_marked(environment + m.removeprefix(self.environment)) for m in marks)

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

    def skipped(self, environment: str = "") -> list[tuple[int, int]]:
        topic = f"{environment or self.environment} {self.id} skipped"
        sql = "SELECT mark FROM captured_prompts WHERE mark >= ? AND mark < ?"
        rows = self.database.run(sql, (f"{topic}:", f"{topic};"))
        spans = (mark.rpartition(":")[2].split() for (mark,) in rows)
        return [(int(start), int(end)) for start, end in spans]

    def skipped_elsewhere(self, transcript: Transcript) -> list[tuple[int, int]]:
        """While it went to another vault or account, unless the file was rewritten since."""
        rows = self.database.run(
            "SELECT destination, read_to, fingerprint FROM sessions"
            " WHERE id = ? AND transcript = ? AND destination != ? AND read_to IS NOT NULL",
            (self.id, self.transcript, self.destination.name),
        )
        return [
            span
            for destination, read_to, fingerprint in rows
            if transcript.fingerprint(read_to) == fingerprint
            for span in self.skipped(_environment_of(destination))
        ]

    def _mark(self, marks: list[str]) -> None:
        sql = "INSERT INTO captured_prompts VALUES (?) ON CONFLICT DO NOTHING"
        self.database.run_many(sql, [(mark,) for mark in marks])

    def _is_marked(self, mark: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM captured_prompts WHERE mark = ?", (mark,)))

    def _text_mark(self, prompt: Prompt) -> str:
        return f"{self.environment} {self.id} {zlib.crc32(prompt.text.encode()):x}"

    def _id_marks(self, prompt: Prompt) -> list[str]:
        """One under the session, and one under none unless the id may be a counter or a time."""
        owners = [self.id, ""] if len(prompt.id) >= _UNIQUE_ID_LENGTH else [self.id]
        ending = f"#{prompt.id} {zlib.crc32(prompt.text.encode()):x}"
        return [f"{self.environment} {owner} {ending}" for owner in owners if prompt.id]


def _withheld_marks(prompt: Prompt, *owners: str) -> list[str]:
    is_unique = len(prompt.id) >= _UNIQUE_ID_LENGTH
    return [f"{_EVERYWHERE} {owner} #{prompt.id}" for owner in owners if is_unique]


def _environment_of(destination: str) -> str:
    return destination.partition(" ")[0]


def shared_mark_path(session_id: str) -> str:
    """See `shared_marks.py`."""
    return paths.state(paths.SHARED_MARKS, session_id.replace("/", "_").replace("\\", "_")[:64])


def forget_old(database: Database) -> None:
    """A few of the sessions before the latest ones, if their transcripts are gone."""
    last_old = (database.value("SELECT max(rowid) FROM sessions") or 0) - KEPT_SESSIONS
    sql = "SELECT id FROM sessions WHERE rowid <= ? ORDER BY random() LIMIT 20"
    statements: list[tuple[str, tuple[object, ...]]] = []
    for (id,) in database.run(sql, (last_old,)):
        rows = database.run("SELECT rowid AS place, * FROM sessions WHERE id = ?", (id,))
        if any(row["place"] > last_old or os.path.exists(row["transcript"]) for row in rows):
            continue
        statements.append(("DELETE FROM sessions WHERE id = ?", (id,)))
        for environment in {_EVERYWHERE, *(_environment_of(row["destination"]) for row in rows)}:
            marks = _marks_of(database, environment, id)
            statements += [("DELETE FROM captured_prompts WHERE mark = ?", (m,)) for m in marks]
        files.remove_if_there(shared_mark_path(id))
    if statements:
        database.run_if_free(*statements)


def _marks_of(database: Database, environment: str, session_id: str) -> list[str]:
    """But for what was skipped, which must stay unread if the transcript is ever restored."""
    owner = f"{environment} {session_id}"
    sql = "SELECT mark FROM captured_prompts WHERE mark >= ? AND mark < ?"
    # These bounds take in the endings that start with # or a hexadecimal digit.
    own = [mark for (mark,) in database.run(sql, (f"{owner} #", f"{owner} g"))]
    return [*own, *(f"{environment} {mark.removeprefix(owner)}" for mark in own)]


def with_unread(beside: Session) -> list[tuple[Session, int]]:
    """Its project's sessions that had capture on and are not read to the end, the latest first.

    Each comes with the number of bytes left. One that was resumed into a new transcript has no
    position until its first turn has ended. One that went on in another vault is that vault's.
    """
    destination, project = beside.destination, beside.project
    rows = destination.database.run(
        "SELECT id, agent, transcript, folder, coalesce(read_to, 0) FROM sessions AS ours"
        " WHERE destination = ? AND project = ? AND NOT is_off AND transcript != ''"
        " AND (read_to IS NOT NULL OR id != ?) AND NOT EXISTS (SELECT 1 FROM sessions"
        "  WHERE id = ours.id AND transcript = ours.transcript AND seen_at > ours.seen_at)"
        " AND seen_at <= ? ORDER BY seen_at DESC LIMIT ?",  # Later ones had a wrong clock.
        (destination.name, project, beside.id, clock.now(86_400), WATCHED_SESSIONS),
    )
    found = []
    for id, agent, path, folder, read_to in rows:
        try:
            unread = os.path.getsize(path) - read_to
        except OSError:
            continue
        if unread > 0:
            session = Session(destination, id, agent, project, path)
            session.folder = folder
            found.append((session, unread))
    return found
