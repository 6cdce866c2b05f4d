"""Importing into a remote vault, which has no transaction and fewer fields."""

import time
from collections import Counter
from datetime import datetime
from itertools import chain

from kemory import text
from kemory.errors import Cancelled, KemoryError
from kemory.vault import drafts, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from kemory.vault.interface import Draft, Json, Progress
    from kemory.vault.remote import RemoteVault

# The key in `metadata` of what a server has no field for. Importing its export unpacks it.
CARRIED = "kemory_import"
_OWN = (
    "kind",
    "state",
    "topic",
    "project",
    "pinned",
    "rated_up",
    "rated_down",
    "created_at",
    "updated_at",
    "version",
)
_DROPPED_BY_COMMUNITY = ("session_id", "occurred_at", "expires_at", "ttl_seconds")


def add_all(
    vault: RemoteVault, batches: Iterable[list[Json]], total: int, progress: Progress
) -> Json:
    there = {_key(memory) for memory in vault.export()}
    is_community = vault.connection.is_community()
    counts = Counter(added=0, already_there=0, merged=0, inactive=0)
    sent = set()
    for done, record in enumerate(chain.from_iterable(batches), 1):
        if record["status"] != "active" or _seconds_left(record) <= 0:
            counts["inactive"] += 1
        elif _key(record) in there:
            counts["already_there"] += 1
        elif _key(record) in sent:
            counts["merged"] += 1
        else:
            try:
                stored = vault.store(_draft(record, is_community))
            except (KemoryError, KeyboardInterrupt) as error:
                cause = error if isinstance(error, KemoryError) else Cancelled("Cancelled.")
                cause.args = (_stopped(cause, record, counts["added"]),)
                raise cause from None
            sent.add(_key(record))
            counts["merged" if (stored.get("dedup") or {}).get("deduplicated") else "added"] += 1
        progress("Storing", done, total)
    return dict(counts)


def _stopped(cause: KemoryError, record: Json, added: int) -> str:
    return (
        f"{record['place']}: {cause} The rows before it are in the vault "
        f"({text.count(added, 'new memory', 'new memories')}), and none after it was sent. "
        "Run the import again to go on: it skips what is there."
    )


def _draft(record: Json, is_community: bool) -> Draft:
    carried = {name: record[name] for name in _DROPPED_BY_COMMUNITY if record.get(name)}
    if record["is_dated"] or record["kind"] != records.MEMORY or record.get("pinned"):
        carried |= {name: record[name] for name in _OWN if name in record}
        carried |= {"memory_id": record["id"], "source_agent_id": record["author"]}
    draft: Draft = {
        "content": record["content"],
        "namespace": record["namespace"],
        "content_type": record["content_type"],
        "visibility": record["visibility"],
        "metadata": record["metadata"] | ({CARRIED: carried} if carried else {}),
        "allow_duplicate": True,  # Or the server may file it under a namespace much like its own.
    }
    for name in ("team_id", "session_id"):
        if name in record:
            draft[name] = record[name]
    if "occurred_at" in record and not is_community:
        draft["occurred_at"] = record["occurred_at"]
    if "expires_at" in record:
        draft["ttl_seconds"] = int(min(max(_seconds_left(record), drafts.MIN_TTL), drafts.MAX_TTL))
    return draft


def _seconds_left(record: Json) -> float:
    if "expires_at" not in record:
        return float("inf")
    return datetime.fromisoformat(record["expires_at"]).timestamp() - time.time()


def _key(memory: Json) -> int:
    """A server holds one memory for each text in a namespace."""
    return hash((str(memory.get("namespace")), str(memory["content"]).strip()))
