"""Counting each recall. `analytics.py` reads the counts."""

from kemory import clock, quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database
    from kemory.vault.interface import Memory

DAY = 86_400
KEPT_DAYS = 365
BYTES_PER_TOKEN = 4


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
    handed, owner = quick_json.dumps(tokens, compact=True), database.owner
    columns = "owner, at, entry_point, matched, tokens_by_memory"
    row = (owner, clock.now(), entry_point, int(matched), handed)
    sql = "SELECT at FROM recalls WHERE owner = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
    witnessed = database.value(sql, (owner, clock.WITNESSES))
    too_old = clock.shifted(min(clock.now(), witnessed), -KEPT_DAYS * DAY) if witnessed else ""
    database.run_if_free(
        (f"INSERT INTO recalls ({columns}) VALUES (?, ?, ?, ?, ?)", row),
        ("DELETE FROM recalls WHERE owner = ? AND at < ?", (owner, too_old)),
    )
