"""How much the embedded vault is used."""

from __future__ import annotations

import json
from datetime import UTC, datetime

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
    "recalls": "coalesce(times, 0) DESC, seq DESC",
    "rating": "rated_up - rated_down DESC, seq DESC",
    "age": "seq",
}


def tokens_in(content: str) -> int:
    """An estimate. By bytes, since a Chinese character costs far more than a Latin one."""
    return -(-len(content.encode(errors="replace")) // BYTES_PER_TOKEN)


def tokens_of(memories: list[Memory]) -> dict[str, int]:
    tokens: dict[str, int] = {}
    for memory in memories:
        size = tokens_in(memory["content"])
        tokens[memory["memory_id"]] = tokens.get(memory["memory_id"], 0) + size
    return tokens


def note(database: Database, entry_point: str, memories: list[Memory], matched: bool) -> None:
    count(database, entry_point, tokens_of(memories), matched)


def count(database: Database, entry_point: str, tokens: dict[str, int], matched: bool) -> None:
    handed, owner = json.dumps(tokens, separators=(",", ":")), database.owner
    columns = "owner, at, entry_point, matched, tokens_by_memory"
    row = (owner, clock.now(), entry_point, int(matched), handed)
    sql = "SELECT at FROM recalls WHERE owner = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
    witnessed = database.value(sql, (owner, clock.WITNESSES))
    too_old = clock.shifted(min(clock.now(), witnessed), -KEPT_DAYS * DAY) if witnessed else ""
    database.run_if_free(
        (f"INSERT INTO recalls ({columns}) VALUES (?, ?, ?, ?, ?)", row),
        ("DELETE FROM recalls WHERE owner = ? AND at < ?", (owner, too_old)),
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
    used = (
        "records LEFT JOIN (SELECT handed.key, count(*) AS times, max(at) AS last_recalled_at"
        f" FROM {_HANDED_OUT} WHERE {_SINCE} GROUP BY handed.key) AS used"
        f" ON key = records.id WHERE {live.sql}"
    )
    values = (database.owner, since, *live.values)
    (totals,) = database.run(
        "SELECT count(*) AS total_memories, count(*) - count(times) AS never_recalled,"
        " count(*) FILTER (WHERE rated_down > 0) AS rated_down_total,"
        f" count(*) FILTER (WHERE rated_up + rated_down > 0) AS rated_total FROM {used}",
        values,
    )
    only, order = "", _ORDERS[query["sort"]]
    if query["never_recalled"]:
        only = "AND times IS NULL"
    elif query["rated_down"]:
        only, order = "AND rated_down > 0", "rated_up - rated_down, seq DESC"
    open_to = scope.of_history(database)
    rows = database.run(
        "SELECT id AS memory_id, namespace, coalesce(times, 0) AS recalls, last_recalled_at,"
        " created_at AS age_days,"
        " rated_up AS up_ratings, rated_down AS down_ratings, content AS preview,"
        " (SELECT reason FROM history WHERE record = records.seq AND event_type LIKE 'rated%'"
        f" AND {open_to.sql} ORDER BY history.seq DESC LIMIT 1) AS last_rating_reason"
        # Chosen first, so that no text or reason is fetched for the rows that are left out.
        " FROM (SELECT seq AS chosen, times, last_recalled_at"
        f" FROM {used} {only} ORDER BY {order} LIMIT ?) AS top"
        f" JOIN records ON seq = chosen ORDER BY {order}",
        (*open_to.values, *values, query["limit"]),
    )
    first = _first(database)
    return dict(totals) | {
        "window_days": query["days"],
        "first_recorded_at": first,
        "covers_full_window": bool(first and first <= since),
        "rows": [_shown(dict(row)) for row in rows],
    }


def _shown(row: Json) -> Json:
    age = datetime.now(UTC) - datetime.fromisoformat(row["age_days"])
    days = int(age.total_seconds() / DAY)
    return row | {"age_days": days, "preview": text.one_line(row["preview"], PREVIEW)}
