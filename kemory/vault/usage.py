"""How much the embedded vault is used."""

from __future__ import annotations

import json

from kemory import clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database
    from kemory.vault.interface import Json, Memory

DAY = 86_400
KEPT_DAYS = 365
CHARACTERS_PER_TOKEN = 4

_HANDED_OUT = "recalls, json_each(tokens_by_memory) AS handed"


def note(database: Database, entry_point: str, memories: list[Memory], matched: bool) -> None:
    tokens: dict[str, int] = {}
    for memory in memories:
        size = -(-len(memory["content"]) // CHARACTERS_PER_TOKEN)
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
