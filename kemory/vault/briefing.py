"""Choosing what a session starts with. Each query reads a few rows, however big the vault."""

from kemory import clock
from kemory.vault import records, scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.database import Database, Row
    from kemory.vault.interface import Briefing, Memory

PER_SECTION = 60
PINNED = 200  # More than any brief can hold.
SESSIONS = 5
PER_SESSION = 5
_MAX_UNION = 100  # SQLite refuses more than 500.
_BY_TIME = "occurred_at DESC NULLS LAST, seq"


def gather(database: Database, project: Project, namespaces: list[str]) -> Briefing:
    live = scope.live_in(database, namespaces)

    def newest(within: scope.Scope, limit: int = PER_SECTION, by: str = "seq") -> list[Row]:
        parts = _by_audience(database, within)
        order = f"ORDER BY {by} DESC LIMIT {limit:d}"
        each = (f"SELECT * FROM records WHERE {part.sql} {order}" for part in parts)
        merged = " UNION ALL ".join(f"SELECT * FROM ({one}) AS part" for one in each)
        return database.run(f"{merged} {order}", [value for part in parts for value in part.values])

    def memories_of(keys: list[str], *first: Row) -> list[Memory]:
        rest = newest(live.among("project", keys).where("kind = ?", records.MEMORY))
        rows = {row["seq"]: row for row in (*first, *rest) if row["project"] in keys}
        ordered = sorted(rows.values(), key=lambda row: (not row["pinned"], _is_disliked(row)))
        return [records.as_memory(row) for row in ordered]

    pinned = newest(scope.seen_from(project, live).where("pinned = 1"), PINNED)
    preferences = newest(live.where("namespace = ?", records.PREFERENCES_NAMESPACE))

    sessions: list[Row] = []
    unread = live.where(f"kind = '{records.PROMPTS}'")
    # What a wrong clock dated in the future would be the latest for years.
    unread = unread.where("coalesce(occurred_at, '') <= ?", clock.now(86_400))
    for _ in range(SESSIONS):
        # By time, because old prompts may have been imported after newer ones were captured.
        # Key by key, or SQLite would sort all of the project's prompts.
        of_each = (unread.where("project = ?", key) for key in project.keys)
        rows = [row for of in of_each for row in newest(of, PER_SESSION, _BY_TIME)]
        rows.sort(key=lambda row: (row["occurred_at"] or "", row["seq"]), reverse=True)
        del rows[PER_SESSION:]
        if not rows:
            break
        session_id = rows[0]["session_id"]
        sessions += [row for row in rows if row["session_id"] == session_id]
        unread = unread.where("coalesce(session_id, '') != ?", session_id or "")

    return {
        "personal": memories_of([records.PERSONAL], *pinned, *preferences),
        "project": memories_of(project.keys, *pinned) if project.key else [],
        "sessions": [records.as_memory(row) for row in sessions],
    }


def _by_audience(database: Database, within: scope.Scope) -> list[scope.Scope]:
    """Asked for one audience at a time, a server's indexes pass over other tenants' rows."""
    if not database.viewer or len(database.viewer.audiences) > _MAX_UNION:
        return [within]
    return [within.where("audience = ?", audience) for audience in database.viewer.audiences]


def _is_disliked(row: Row) -> bool:
    return bool(row["rated_down"] > row["rated_up"])
