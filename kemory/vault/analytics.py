"""How much a vault has been used, and which of its memories."""

from datetime import UTC, datetime

from kemory import clock, text
from kemory.vault import scope
from kemory.vault.database import Database, slots
from kemory.vault.interface import Json, UsageQuery
from kemory.vault.usage import DAY

PREVIEW = 120

_HANDED_OUT = "recalls, json_each(tokens_by_memory) AS handed"
_SINCE = "recalls.owner = ? AND at >= ?"
_ORDERS = {
    "recalls": "seq DESC",  # After those that were recalled.
    "rating": "rated_up - rated_down DESC, seq DESC",
    "age": "seq",
}


def _first(database: Database) -> str | None:
    first = database.value("SELECT min(at) FROM recalls WHERE owner = ?", (database.owner,))
    return str(first) if first else None


def summary(database: Database, days: int) -> Json:
    since, visible = (database.owner, clock.now(-days * DAY)), scope.visible(database)
    recalls, empty, matched = database.run(
        "SELECT count(*), count(*) FILTER (WHERE tokens_by_memory = '{}'),"
        f" count(*) FILTER (WHERE matched = 1) FROM recalls WHERE {_SINCE}",
        since,
    )[0]
    distinct, tokens = database.run(
        "SELECT count(DISTINCT handed.key), coalesce(sum(handed.value), 0)"
        f" FROM {_HANDED_OUT} WHERE {_SINCE}",
        since,
    )[0]
    by_namespace = database.run(
        "SELECT namespace, count(DISTINCT recalls.seq) AS recalls,"
        f" sum(handed.value) AS tokens_injected FROM {_HANDED_OUT}"
        " CROSS JOIN records WHERE records.id = handed.key"
        f" AND {_SINCE} AND {visible.sql} GROUP BY namespace ORDER BY 2 DESC, 1",
        (*since, *visible.values),
    )
    by_entry_point = database.run(
        f"SELECT entry_point, count(*) AS recalls FROM recalls WHERE {_SINCE}"
        " GROUP BY entry_point ORDER BY 2 DESC, 1",
        since,
    )
    return {
        "window_days": days,
        "recalls": recalls,
        "empty_recalls": empty,
        "first_recorded_at": _first(database),
        "distinct_memories_recalled": distinct,
        "matched_recalls": matched,
        "flat_recalls": recalls - matched,
        "tokens_injected": tokens,
        "mean_tokens_per_recall": round(tokens / recalls, 1) if recalls else 0,
        "by_namespace": [dict(row) for row in by_namespace],
        "by_entry_point": [dict(row) for row in by_entry_point],
    }


def by_memory(database: Database, query: UsageQuery) -> Json:
    since, live = clock.now(-query["days"] * DAY), scope.live(database)
    (totals,) = database.run(
        "SELECT count(*) AS total_memories,"
        " count(*) FILTER (WHERE rated_down > 0) AS rated_down_total,"
        " count(*) FILTER (WHERE rated_up + rated_down > 0) AS rated_total"
        f" FROM records WHERE {live.sql}",
        live.values,
    )
    # From the recalls to their records: most records of a large vault have none.
    recalled = database.run(
        "SELECT seq, times, last FROM (SELECT handed.key, count(*) AS times, max(at) AS last"
        f" FROM {_HANDED_OUT} WHERE {_SINCE} GROUP BY handed.key) AS used"
        f" CROSS JOIN records WHERE records.id = key AND {live.sql} ORDER BY times DESC, seq DESC",
        (database.owner, since, *live.values),
    )
    uses = {seq: {"recalls": times, "last_recalled_at": last} for seq, times, last in recalled}
    chosen = _chosen(database, query, list(uses))
    found = _described(database, chosen)
    first = _first(database)
    return dict(totals) | {
        "never_recalled": totals["total_memories"] - len(uses),
        "window_days": query["days"],
        "first_recorded_at": first,
        "covers_full_window": bool(first and first <= since),
        "rows": [found[seq] | uses.get(seq, {}) for seq in chosen if seq in found],
    }


def _chosen(database: Database, query: UsageQuery, most_recalled: list[int]) -> list[int]:
    """The `seq` of each record to list, in order."""
    within, order, limit = scope.live(database), _ORDERS[query["sort"]], query["limit"]
    ahead, left_out = [], set()
    if query["never_recalled"]:
        left_out = set(most_recalled)
    elif query["rated_down"]:
        within, order = within.where("rated_down > 0"), "rated_up - rated_down, seq DESC"
    elif query["sort"] == "recalls":
        ahead = most_recalled[:limit]
        left_out = set(ahead)
    rows = database.run(
        f"SELECT seq FROM records WHERE {within.sql} ORDER BY {order} LIMIT ?",
        (*within.values, limit + len(left_out)),
    )
    return [*ahead, *(seq for (seq,) in rows if seq not in left_out)][:limit]


def _described(database: Database, seqs: list[int]) -> dict[int, Json]:
    open_to = scope.of_history(database)
    within = scope.visible(database).where(f"seq IN ({slots(seqs)})", *seqs)
    rows = database.run(
        "SELECT *, (SELECT reason FROM history WHERE record = records.seq"
        f" AND event_type LIKE 'rated%' AND {open_to.sql} ORDER BY history.seq DESC LIMIT 1)"
        f" AS reason FROM records WHERE {within.sql}",
        (*open_to.values, *within.values),
    )
    return {
        row["seq"]: {
            "memory_id": row["id"],
            "namespace": row["namespace"],
            "recalls": 0,
            "last_recalled_at": None,
            "age_days": _days_since(row["created_at"]),
            "up_ratings": row["rated_up"],
            "down_ratings": row["rated_down"],
            "preview": text.one_line(row["content"], PREVIEW),
            "last_rating_reason": row["reason"],
        }
        for row in rows
    }


def _days_since(stamp: str) -> int:
    return int((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds() / DAY)
