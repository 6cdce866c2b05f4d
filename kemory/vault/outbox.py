"""Captured prompts on their way to a remote vault. A row leaves only once the vault has it."""

from kemory import clock, quick_json
from kemory.vault import records
from kemory.vault.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.account import Account
    from kemory.vault.database import Row
    from kemory.vault.interface import Draft, Memory

REFUSED_PAUSE_SECONDS = 3600
_FOR_A_BRIEF = 25

# What was captured before anyone had ever signed in goes to the first who does.
# A damaged row must not hold up the others. `doctor` reports it.
_MINE = "environment = ? AND account IN (?, '') AND json_valid(body)"


class Outbox:
    """The rows that `owner` may deliver."""

    def __init__(self, database: Database, owner: Account) -> None:
        self.database = database
        self._owner = owner
        self._mine = (owner.environment, owner.id)

    def add(self, draft: Draft) -> None:
        id = records.new_id()
        body = {**draft, "metadata": draft["metadata"] | {"capture_id": id}}
        self.database.run(
            "INSERT INTO outbox (id, environment, account, org, created_at, body)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (id, *self._mine, self._owner.org, clock.now(), quick_json.dumps(body)),
        )

    def next_due(self) -> Row | None:
        pause = (clock.now(-REFUSED_PAUSE_SECONDS), clock.now())
        rows = self.database.run(
            f"SELECT * FROM outbox WHERE {_MINE}"
            " AND coalesce(refused_at, '') NOT BETWEEN ? AND ? ORDER BY seq LIMIT 1",
            (*self._mine, *pause),
        )
        return rows[0] if rows else None

    def newest(self) -> list[Memory]:
        """For a brief. Ask before fetching it: the child may deliver them meanwhile."""
        rows = self.database.run(
            f"SELECT id, body FROM outbox WHERE {_MINE} AND org IN (?, '')"
            " ORDER BY seq DESC LIMIT ?",
            (*self._mine, self._owner.org, _FOR_A_BRIEF),
        )
        return [quick_json.loads(row["body"]) | {"memory_id": row["id"]} for row in rows]

    def adopt(self, former_account: str) -> int:
        """Take over another account's rows. Only unowned ones may be taken without asking."""
        self.database.run(
            "UPDATE outbox SET account = ?, org = ?, error = NULL, refused_at = NULL"
            " WHERE environment = ? AND account = ?",
            (self._owner.id, self._owner.org, self._owner.environment, former_account),
        )
        return int(self.database.value("SELECT changes()"))

    def note_attempt(self, row: Row) -> None:
        self.database.run("UPDATE outbox SET attempts = attempts + 1 WHERE id = ?", (row["id"],))

    def note_failure(self, row: Row, message: str, *, refused: bool) -> None:
        """A row that the vault refused waits a while, so that those behind it can go."""
        self.database.run(
            "UPDATE outbox SET error = ?, refused_at = ? WHERE id = ?",
            (message, clock.now() if refused else None, row["id"]),
        )

    def remove(self, row: Row) -> None:
        self.database.run("DELETE FROM outbox WHERE id = ?", (row["id"],))


def newest_of(owner: Account) -> list[Memory]:
    """`Outbox.newest`, for a caller that has no database open."""
    database = Database()
    try:
        return Outbox(database, owner).newest()
    finally:
        database.close()


def without_heading(captured: Memory) -> Memory:
    """As the embedded vault holds it. Only other vaults need the heading, to tell repeats apart."""
    author = str(captured["metadata"].get("source", ""))
    return captured | {
        "content": captured["content"].partition("\n\n")[2],
        "source_agent_id": author,
    }


def discard(database: Database, environment: str, account: str) -> int:
    database.run("PRAGMA secure_delete = ON")
    database.run("DELETE FROM outbox WHERE environment = ? AND account = ?", (environment, account))
    return int(database.value("SELECT changes()"))


def waiting(database: Database) -> list[Row]:
    """For each environment and account: how many rows wait, since when, and the last error."""
    return database.run(
        "SELECT environment, account, count(*) AS count, min(created_at) AS since,"
        " max(error) AS error FROM outbox GROUP BY environment, account"
    )
