"""Doing a write once, however often it is sent with the same `Idempotency-Key`."""

import hashlib
import hmac
import json
from collections.abc import Callable
from typing import Any

from kemory import clock
from kemory.errors import Conflict, NotFound
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault

KEPT_SECONDS = 30 * 86_400  # An outbox may retry after weeks offline.
SWEEP_EVERY = 256  # Writes, on average: a sweep reads all of the owner's keys.
_KEPT_WORDS = ("status", "kind", "rating", "target_type")
_OF_THE_WRITE = ("dedup", "redacted", "similar", "similarity_score", "seq", "is_own")
_MEMORY = "$memory"


def once(vault: EmbeddedVault, key: str, request: bytes, write: Callable[[], Any]) -> Any:
    database = vault.database
    # The key itself is not kept, so the fingerprint cannot confirm a guess at a purged text.
    fingerprint = hmac.new(key.encode(), request, "sha256").hexdigest()
    hashed = hashlib.sha256(key.encode()).hexdigest()
    which = (database.owner, hashed)
    with database:
        if int(hashed, 16) % SWEEP_EVERY == 0:
            _sweep(database)
        # A twin of this request waits here until the first has ended.
        database.run(
            "INSERT INTO idempotent_writes (owner, key, request, reply, created_at)"
            " VALUES (?, ?, ?, '', ?) ON CONFLICT DO NOTHING",
            (*which, fingerprint, clock.now()),
        )
        (first,) = database.run(
            "SELECT request, reply FROM idempotent_writes WHERE owner = ? AND key = ?", which
        )
        if first["request"] != fingerprint:
            raise Conflict("That Idempotency-Key was used for another request. Send a new one.")
        if first["reply"]:
            return _filled_in(json.loads(first["reply"]), vault)
        result = write()
        database.run(
            "UPDATE idempotent_writes SET reply = ? WHERE owner = ? AND key = ?",
            (json.dumps(_outline(result)), *which),
        )
        return result


def _sweep(database: Database) -> None:
    """By the owner's own witnesses, which colleagues' writes under a wrong clock cannot be."""
    witnessed = database.value(
        "SELECT created_at FROM idempotent_writes WHERE owner = ?"
        " ORDER BY created_at DESC LIMIT 1 OFFSET ?",
        (database.owner, clock.WITNESSES),
    )
    if witnessed:
        database.run(
            "DELETE FROM idempotent_writes WHERE owner = ? AND created_at < ?",
            (database.owner, clock.shifted(min(clock.now(), witnessed), -KEPT_SECONDS)),
        )


def _outline(value: Any, name: str = "") -> Any:
    """A reply's ids, numbers and fixed words, without any text or secret."""
    if isinstance(value, list):
        return [_outline(item, name) for item in value]
    if isinstance(value, dict):
        if "memory_id" in value and "content" in value:
            own = {field: value[field] for field in _OF_THE_WRITE if field in value}
            return {_MEMORY: value["memory_id"], **_outline(own)}
        return {field: _outline(item, field) for field, item in value.items()}
    is_text = isinstance(value, str) and not (name.endswith("_id") or name in _KEPT_WORDS)
    return None if is_text else value


def _filled_in(value: Any, vault: EmbeddedVault) -> Any:
    """An outline with each memory as it is now."""
    if isinstance(value, list):
        return [_filled_in(item, vault) for item in value]
    if not isinstance(value, dict):
        return value
    filled = {field: _filled_in(item, vault) for field, item in value.items()}
    if memory_id := filled.pop(_MEMORY, None):
        try:
            return vault.get(memory_id, forgotten=True) | filled
        except NotFound:
            gone = {"status": "gone", "namespace": "", "content": "", "metadata": {}}
            return {"memory_id": memory_id} | gone | filled
    return filled
