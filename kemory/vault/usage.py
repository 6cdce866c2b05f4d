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
    row = (clock.now(), entry_point, matched, json.dumps(tokens, separators=(",", ":")))
    database.run_if_free(
        ("INSERT INTO recalls VALUES (?, ?, ?, ?)", row),
        ("DELETE FROM recalls WHERE at < ?", (clock.now(-KEPT_DAYS * DAY),)),
    )


def summary(database: Database, days: int) -> Json:
    since = (clock.now(-days * DAY),)
    recalls, empty, matched = database.run(
        "SELECT count(*), count(*) FILTER (WHERE tokens_by_memory = '{}'),"
        " count(*) FILTER (WHERE matched) FROM recalls WHERE at >= ?",
        since,
    )[0]
    distinct, tokens = database.run(
        "SELECT count(DISTINCT handed.key), coalesce(sum(handed.value), 0)"
        f" FROM {_HANDED_OUT} WHERE at >= ?",
        since,
    )[0]
    by_namespace = database.run(
        "SELECT namespace, count(DISTINCT recalls.rowid) AS recalls,"
        f" sum(handed.value) AS tokens_injected FROM {_HANDED_OUT}"
        " CROSS JOIN records ON records.id = handed.key"
        " WHERE at >= ? GROUP BY namespace ORDER BY 2 DESC",
        since,
    )
    by_entry_point = database.run(
        "SELECT entry_point, count(*) AS recalls FROM recalls WHERE at >= ?"
        " GROUP BY entry_point ORDER BY 2 DESC",
        since,
    )
    return {
        "window_days": days,
        "recalls": recalls,
        "empty_recalls": empty,
        "first_recorded_at": database.value("SELECT min(at) FROM recalls"),
        "distinct_memories_recalled": distinct,
        "matched_recalls": matched,
        "flat_recalls": recalls - matched,
        "tokens_injected": tokens,
        "mean_tokens_per_recall": round(tokens / recalls, 1) if recalls else 0,
        "by_namespace": [dict(row) for row in by_namespace],
        "by_entry_point": [dict(row) for row in by_entry_point],
    }


def by_memory(database: Database, query: UsageQuery) -> Json:
    since, live = clock.now(-query["days"] * DAY), scope.live()
    used = (
        "records LEFT JOIN (SELECT handed.key, count(*) AS times, max(at) AS last_recalled_at"
        f" FROM {_HANDED_OUT} WHERE at >= ? GROUP BY handed.key) ON key = records.id"
        f" WHERE {live.sql}"
    )
    values = (since, *live.values)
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
    first = database.value("SELECT min(at) FROM recalls")
    return dict(totals) | {
        "window_days": query["days"],
        "first_recorded_at": first,
        "covers_full_window": bool(first and first <= since),
        "rows": [dict(row) | {"preview": text.one_line(row["preview"], PREVIEW)} for row in rows],
    }
