"""What one hook leaves for the next of the same session, such as "the brief was given"."""

import time

from kemory import clock
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database

DOUBLE_SECONDS = 5  # The hooks that one event starts all begin within this time.
KEPT_SECONDS = 30 * 24 * 3600

_ONE = "environment = ? AND session = ? AND topic = ?"


class SessionNotes:
    """One value for each topic. Writing a note also drops every session's old ones."""

    def __init__(self, database: Database, environment: str, session_id: str) -> None:
        self._database = database
        self._owner = (environment, session_id)

    def has(self, topic: str, value: str = "", *, briefly: bool = False) -> bool:
        sql = f"SELECT at FROM session_notes WHERE {_ONE} AND value = ?"
        at = self._database.value(sql, (*self._owner, topic, value))
        return at is not None and (not briefly or abs(time.time() - at) < DOUBLE_SECONDS)

    def get(self, topic: str) -> str:
        sql = f"SELECT value FROM session_notes WHERE {_ONE}"
        return str(self._database.value(sql, (*self._owner, topic)) or "")

    def put(self, topic: str, value: str = "") -> None:
        now = time.time()
        with self._database:
            sql = "SELECT at FROM session_notes ORDER BY at DESC LIMIT 1 OFFSET ?"
            too_old = min(now, self._database.value(sql, (clock.WITNESSES,)) or 0) - KEPT_SECONDS
            self._database.run("DELETE FROM session_notes WHERE at < ?", (too_old,))
            self._database.run(
                "REPLACE INTO session_notes VALUES (?, ?, ?, ?, ?)",
                (*self._owner, topic, value, now),
            )

    def put_if_new(self, topic: str, value: str, *, briefly: bool) -> bool:
        """Whether it was new. If the vault is too busy to take the note, it says yes."""
        if self.has(topic, value, briefly=briefly):
            return False
        try:
            with self._database:
                if self.has(topic, value, briefly=briefly):
                    return False
                self.put(topic, value)
        except KemoryError:
            return not self.has(topic, value, briefly=briefly)
        return True

    def take(self, topic: str) -> bool:
        """Remove a note, and tell whether there was one."""
        which = (*self._owner, topic)
        if not self._database.value(f"SELECT 1 FROM session_notes WHERE {_ONE}", which):
            return False
        self._database.run_if_free((f"DELETE FROM session_notes WHERE {_ONE}", which))
        return True
