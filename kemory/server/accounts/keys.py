"""API keys. Each belongs to one member, and is an agent whose id outlasts rotation."""

import hashlib
import secrets
import uuid

from kemory import clock
from kemory.errors import Conflict, NotFound, SignedOut, UsageError
from kemory.redaction import redact
from kemory.server.accounts import names
from kemory.server.accounts.members import Member
from kemory.text import well_formed
from kemory.vault.database import Database, Row
from kemory.vault.interface import Json

PREFIX = "kemory_"
MAX_KEYS = 200
_LAST_USE_PRECISION = 600  # Seconds. Noting every use would make each read a write.


def create(
    database: Database, member: Member, name: str, description: str = "", *, may_write: bool
) -> Json:
    key, name, secret = str(uuid.uuid4()), redact(names.name(name)), _new_secret()
    description = redact(well_formed(description))
    with database:
        if len(every(database, member)) >= MAX_KEYS:
            raise Conflict(f"You have {MAX_KEYS} keys, the most allowed. Revoke and delete some.")
        if not database.run(
            "INSERT INTO api_keys "
            "(id, org_id, user_id, name, description, hash, may_write, created_at) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id",
            (
                *(key, member.org, member.user, name, description),
                *(_hash(secret), int(may_write), clock.now()),
            ),
        ):
            raise Conflict(f"You have a key named {name}. Rotate it, or choose another name.")
        return _shown_once(_find(database, member, key), secret)


def every(database: Database, member: Member) -> list[Json]:
    rows = database.run(
        "SELECT * FROM api_keys WHERE org_id = ? AND user_id = ? ORDER BY created_at, id",
        (member.org, member.user),
    )
    return [_described(row) for row in rows]


def rotate(database: Database, member: Member, key: str) -> Json:
    secret = _new_secret()
    with database:
        row = _find_active(database, member, key)
        database.run("UPDATE api_keys SET hash = ? WHERE id = ?", (_hash(secret), key))
    return _shown_once(row, secret)


def reissue(database: Database, member: Member, name: str) -> Json:
    """For an operator: a working key of this name, whether or not there was one."""
    with database:
        key = database.value(
            "UPDATE api_keys SET status = 'active' "
            "WHERE org_id = ? AND user_id = ? AND name = ? RETURNING id",
            (member.org, member.user, names.name(name)),
        )
        if key:
            return rotate(database, member, key)
        return create(database, member, name, "Made by the server's operator", may_write=True)


def approve(database: Database, member: Member, key: str) -> Json:
    """A key works from the start, so this only confirms that it still does."""
    return _described(_find_active(database, member, key))


def revoke(database: Database, member: Member, key: str) -> Json:
    with database:
        row = _find(database, member, key)
        database.run("UPDATE api_keys SET status = 'revoked' WHERE id = ?", (key,))
    return _described(row) | {"status": "revoked"}


def revoke_all(database: Database, member: Member) -> None:
    database.run(
        "UPDATE api_keys SET status = 'revoked' WHERE org_id = ? AND user_id = ?",
        (member.org, member.user),
    )


def delete(database: Database, member: Member, key: str) -> None:
    with database:
        if _find(database, member, key)["status"] != "revoked":
            raise UsageError(f"Revoke the key first: kemory keys revoke {key}")
        database.run("DELETE FROM api_keys WHERE id = ?", (key,))


def use(database: Database, secret: str) -> Row:
    rows = database.run(
        "SELECT * FROM api_keys WHERE hash = ? AND status = 'active'", (_hash(secret),)
    )
    if not rows:
        raise SignedOut("This API key is unknown or revoked. Ask the server's operator for one.")
    key = rows[0]
    if not clock.now(-_LAST_USE_PRECISION) <= (key["last_active_at"] or "") <= clock.now():
        database.run_if_free(
            ("UPDATE api_keys SET last_active_at = ? WHERE id = ?", (clock.now(), key["id"]))
        )
    return key


def _new_secret() -> str:
    return PREFIX + secrets.token_urlsafe(32)


def _hash(secret: str) -> str:
    # A slow hash protects what can be guessed, which 256 random bits cannot.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _find(database: Database, member: Member, key: str) -> Row:
    rows = database.run(
        "SELECT * FROM api_keys WHERE id = ? AND org_id = ? AND user_id = ?",
        (key, member.org, member.user),
    )
    if not rows:
        raise NotFound(f"You have no key {key}. `kemory keys list` shows yours.")
    return rows[0]


def _find_active(database: Database, member: Member, key: str) -> Row:
    row = _find(database, member, key)
    if row["status"] != "active":
        raise Conflict("That key is revoked for good. `kemory keys create` makes another.")
    return row


def _described(row: Row) -> Json:
    return {
        "agent_id": row["id"],
        "agent_name": row["name"],
        "agent_description": row["description"],
        "agent_kind": "api_key",
        "status": row["status"],
        "scopes": ["memory:read", "memory:write"] if row["may_write"] else ["memory:read"],
        "created_at": row["created_at"],
        "last_active_at": row["last_active_at"],
    }


def _shown_once(row: Row, secret: str) -> Json:
    return _described(row) | {"api_key": secret, "message": "This key is not shown again."}
