"""How much the embedded vault is used."""

from __future__ import annotations

import json

from kemory import clock, text
from kemory.vault import scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database
    from kemory.vault.interface import Json, Memory, UsageQuery

DAY = 86_400
KEPT_DAYS = 365
BYTES_PER_TOKEN = 4
PREVIEW = 120

_HANDED_OUT = "recalls, json_each(tokens_by_memory) AS handed"
_SINCE = "recalls.owner = ? AND at >= ?"
_ORDERS = {
    "recalls": "recalls DESC, seq DESC",
    "rating": "rated_up - rated_down DESC, seq DESC",
    "age": "seq",
}


def tokens_in(content: str) -> int:
    """An estimate. By bytes, since a Chinese character costs far more than a Latin one."""
    return -(-len(content.encode(errors="replace")) // BYTES_PER_TOKEN)


def note(database: Database, entry_point: str, memories: list[Memory], matched: bool) -> None:
    tokens: dict[str, int] = {}
    for memory in memories:
        size = tokens_in(memory["content"])
        tokens[memory["memory_id"]] = tokens.get(memory["memory_id"], 0) + size
    handed, owner = json.dumps(tokens, separators=(",", ":")), database.owner
    columns = "owner, at, entry_point, matched, tokens_by_memory"
    row = (owner, clock.now(), entry_point, int(matched), handed)
    database.run_if_free(
        (f"INSERT INTO recalls ({columns}) VALUES (?, ?, ?, ?, ?)", row),
        ("DELETE FROM recalls WHERE owner = ? AND at < ?", (owner, clock.now(-KEPT_DAYS * DAY))),
    )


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
        " CROSS JOIN records ON records.id = handed.key"
        f" WHERE {_SINCE} AND {visible.sql} GROUP BY namespace ORDER BY 2 DESC",
        (*since, *visible.values),
    )
    by_entry_point = database.run(
        f"SELECT entry_point, count(*) AS recalls FROM recalls WHERE {_SINCE}"
        " GROUP BY entry_point ORDER BY 2 DESC",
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
    used = (
        "records LEFT JOIN (SELECT handed.key, count(*) AS times, max(at) AS last_recalled_at"
        f" FROM {_HANDED_OUT} WHERE {_SINCE} GROUP BY handed.key) ON key = records.id"
        f" WHERE {live.sql}"
    )
    values = (database.owner, since, *live.values)
    (totals,) = database.run(
        "SELECT count(*) AS total_memories, count(*) - count(times) AS never_recalled,"
        " count(*) FILTER (WHERE rated_down) AS rated_down_total,"
        f" count(*) FILTER (WHERE rated_up OR rated_down) AS rated_total FROM {used}",
        values,
    )
    only, order = "", _ORDERS[query["sort"]]
    if query["never_recalled"]:
        only = "AND times IS NULL"
    elif query["rated_down"]:
        only, order = "AND rated_down", "rated_up - rated_down, seq DESC"
    rows = database.run(
        "SELECT id AS memory_id, namespace, coalesce(times, 0) AS recalls, last_recalled_at,"
        " CAST(julianday('now') - julianday(created_at) AS INTEGER) AS age_days,"
        " rated_up AS up_ratings, rated_down AS down_ratings, content AS preview,"
        " (SELECT reason FROM history WHERE record = records.seq AND event_type LIKE 'rated%'"
        " ORDER BY history.seq DESC LIMIT 1) AS last_rating_reason"
        f" FROM {used} {only} ORDER BY {order} LIMIT ?",
        (*values, query["limit"]),
    )
    first = _first(database)
    return dict(totals) | {
        "window_days": query["days"],
        "first_recorded_at": first,
        "covers_full_window": bool(first and first <= since),
        "rows": [dict(row) | {"preview": text.one_line(row["preview"], PREVIEW)} for row in rows],
    }
