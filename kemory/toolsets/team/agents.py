"""Who is on the team. Hooks import this, so what they do not need is imported late."""

import zlib

from kemory import clock
from kemory.errors import Conflict, Forbidden, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import EntryStore, Json, Memory, Write

HUMAN, EVERYONE = "human", "all"
KEPT_SECONDS = 7 * 86_400
ACTIVE_SECONDS = 600
REFRESH_SECONDS = 60  # Presence is written no more often than this.
MAX_LISTED = 100
STATE = "present"
_WORD = r"[^\W_][\w.-]{0,59}"


class Agent:
    """One session of a client, or a person, as the store knew it at `now`."""

    def __init__(self, entries: EntryStore, id: str, client: str) -> None:
        self.entries, self.id, self.client = entries, id, client
        self.reload()

    def reload(self) -> None:
        found = self.entries.read({"kinds": ["agent"], "topics": [self.id]})
        self.now: str = found["now"]
        self.entry: Memory | None = next((e for e in found["items"] if e["is_own"]), None)
        if found["items"] and not self.entry:
            raise Forbidden(f"{self.id} is another user's agent. Use an id of your own.")
        self.profile: Json = self.entry["metadata"] if self.entry else {"client": self.client}

    @property
    def is_person(self) -> bool:
        return self.client == HUMAN

    @property
    def addresses(self) -> list[str]:
        given = [self.id, self.profile.get("name"), self.profile.get("role"), self.client]
        return list(dict.fromkeys(filter(None, given)))

    def saving(self, **changes: object) -> Write:
        """The write that shows it present, with these changes to its profile."""
        write: Write = {"ttl_seconds": KEPT_SECONDS, "quiet": True}
        profile = self.profile | changes
        if not self.entry:
            added: Write = {"kind": "agent", "topic": self.id, "state": STATE, "unique": True}
            return write | added | {"content": self.id, "metadata": profile}
        write["id"] = self.entry["memory_id"]
        if changes:
            write |= {"metadata": profile, "if_version": self.entry["version"]}
        return write

    def show_present(self) -> None:
        since, until = (clock.shifted(self.now, gap) for gap in (-REFRESH_SECONDS, REFRESH_SECONDS))
        if self.entry and since < self.entry["updated_at"] < until:
            return
        try:
            [self.entry] = self.entries.write([self.saving()])
        except Conflict, Forbidden:  # A parallel hook has done it, or the key only reads.
            self.reload()


def id_of(client: str, session: str) -> str:
    return f"{as_word(client)}-{zlib.crc32(session.encode()):08x}"


def session_topic(client: str, project_key: str) -> str:
    """The session note by which a hook tells this machine's bridges of an agent."""
    return f"agent {as_word(client)} {project_key}"


def as_word(client: str) -> str:
    spaced = "".join(c if c.isascii() and c.isalnum() else " " for c in client.lower())
    return "-".join(spaced.split())[:40].rstrip("-") or "mcp"


def word(what: str, given: str) -> str:
    """A name of an agent, a role or a board, in the one case that is stored."""
    import re

    folded = given.strip().removeprefix("@").lower()
    if not re.fullmatch(_WORD, folded):
        raise UsageError(f"The {what} must be one word of up to 60 letters, digits, - . or _.")
    return folded


def seconds_between(earlier: str, later: str) -> float:
    from datetime import datetime

    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def listed(entries: EntryStore) -> list[Json]:
    """The agents that joined last, the most recently active first."""
    found = entries.read({"kinds": ["agent"], "states": [STATE], "limit": MAX_LISTED})
    latest = sorted(found["items"], key=lambda entry: entry["updated_at"], reverse=True)
    return [shown(entry, found["now"]) for entry in latest]


def shown(entry: Memory, now: str) -> Json:
    idle = abs(int(seconds_between(entry["updated_at"], now)))
    profile = {n: str(entry["metadata"].get(n, "")) for n in ("client", "name", "role", "status")}
    return {"id": entry["topic"], **profile, "idle_seconds": idle, "active": idle < ACTIVE_SECONDS}
