"""What happened to a record after it was stored."""

from kemory.vault import scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database
    from kemory.vault.interface import Json

EVENT = ("created_at", "event_type", "actor_id", "reason", "previous_content")


def events_of(database: Database, seq: int) -> list[Json]:
    """Those that the viewer may see, oldest first."""
    within = scope.of_history(database).where("record = ?", seq)
    rows = database.run(
        f"SELECT {', '.join(f'history.{name}' for name in EVENT)} FROM history"
        f" JOIN records ON records.seq = record WHERE {within.sql} ORDER BY history.seq",
        within.values,
    )
    return [dict(row) for row in rows]
