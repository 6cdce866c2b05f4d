"""API keys on a remote vault. The protocol calls a key's holder an agent."""

import uuid

from kemory.errors import Conflict, KemoryError, UsageError
from kemory.vault import replies
from kemory.vault.refusals import status_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.connection import Connection
    from kemory.vault.interface import Json

AGENTS = "/api/v1/agents"
DEFAULT_REASON = "agent-default"
PENDING = "pending_approval"


def every(connection: Connection) -> list[Json]:
    return replies.as_rows(connection.json("GET", AGENTS))


def create(
    connection: Connection,
    name: str,
    *,
    description: str = "",
    platform: str = "",
    write: bool = False,
    reason: str = DEFAULT_REASON,
) -> Json:
    if not name.strip():
        raise UsageError("The key's --name is empty.")
    require_usable(connection)
    label = f"[agent={platform}] " if platform else ""
    scopes = ["memory:read", "memory:write"] if write else ["memory:read"]
    agent = {
        "agent_name": name,
        "agent_description": label + (description.strip() or f"API key for {name}"),
        "declared_scopes": [{"scope": scope, "reason": reason} for scope in scopes],
    }
    answer = connection.json("POST", AGENTS, agent)
    return replies.as_object(answer, "agent_id", "api_key", writes=True)


def rotate(connection: Connection, key_id: str) -> Json:
    answer = connection.json("POST", f"{_path(key_id)}/rotate-key")
    return replies.as_object(answer, "api_key", writes=True)


def approve(connection: Connection, key_id: str) -> Json:
    return replies.as_object(connection.json("POST", f"{_path(key_id)}/approve"), writes=True)


def revoke(connection: Connection, key_id: str) -> Json:
    return replies.as_object(connection.json("POST", f"{_path(key_id)}/revoke"), writes=True)


def delete(connection: Connection, key_id: str) -> Json:
    try:
        connection.json("DELETE", _path(key_id))
    except KemoryError as error:
        if status_of(error) == 400:
            raise Conflict(f"Revoke the key first: kemory keys revoke {key_id}") from None
        raise
    return {"agent_id": key_id, "status": "deleted"}


def checked_id(key_id: str) -> str:
    try:
        return str(uuid.UUID(key_id))
    except ValueError:
        raise UsageError(f"{key_id!r} is not a key's id. `kemory keys list` shows them.") from None


def require_usable(connection: Connection) -> None:
    if connection.is_community():
        raise KemoryError(
            "A community server accepts only its own KEMORY_LOCAL_API_KEY, so a new key would "
            "not work. Use that one."
        )


def _path(key_id: str) -> str:
    return f"{AGENTS}/{checked_id(key_id)}"
