"""Who the caller is, and their API keys. The protocol calls a key's holder an agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import UUID

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, StrictBool

from kemory.errors import UsageError
from kemory.server.accounts import keys, names, users
from kemory.server.accounts.members import Member
from kemory.server.calls import Caller
from kemory.vault.access import Viewer
from kemory.vault.database import Database
from kemory.vault.interface import Json

router = APIRouter(prefix="/api/v1", tags=["account"])


class DeclaredScope(BaseModel):
    scope: Literal["memory:read", "memory:write"]
    reason: str = Field("", max_length=500)


class NewAgent(BaseModel):
    agent_name: str = Field(min_length=1, max_length=names.MAX_NAME)
    agent_description: str = Field("", max_length=500)
    declared_scopes: list[DeclaredScope] = Field([], max_length=10)


class TelemetryChoice(BaseModel):
    opted_in: StrictBool


@router.get("/me")
def me(request: Request, caller: Caller) -> Json:
    with _reading(request) as database:
        return users.describe(database, _member(caller))


@router.get("/me/orgs")
def my_organisations(request: Request, caller: Caller) -> list[Json]:
    with _reading(request) as database:
        return users.reachable_organisations(database, caller)


@router.get("/residency/cell")
def residency(caller: Caller) -> Json:
    """A server has one region, so nobody is sent elsewhere."""
    return {"is_home_cell": True, "cell_hosts": {}}


@router.get("/user/telemetry-preference")
def telemetry(request: Request, caller: Caller) -> Json:
    with _reading(request) as database:
        return users.telemetry(database, caller.user)


@router.put("/user/telemetry-preference")
def choose_telemetry(request: Request, caller: Caller, choice: TelemetryChoice) -> Json:
    with _writing(request, caller) as database:
        return users.telemetry(database, caller.user, choice.opted_in)


@router.get("/agents")
def list_keys(request: Request, caller: Caller) -> list[Json]:
    with _reading(request) as database:
        return keys.every(database, _member(caller))


# No idempotency key applies here: repeating the reply would mean storing the secret.
@router.post("/agents", status_code=201)
def create_key(request: Request, caller: Caller, agent: NewAgent) -> Json:
    writes = any(declared.scope == "memory:write" for declared in agent.declared_scopes)
    with _writing(request, caller) as database:
        return keys.create(
            database, _member(caller), agent.agent_name, agent.agent_description, may_write=writes
        )


@router.post("/agents/{agent_id}/rotate-key")
def rotate_key(request: Request, caller: Caller, agent_id: UUID) -> Json:
    with _writing(request, caller) as database:
        return keys.rotate(database, _member(caller), str(agent_id))


@router.post("/agents/{agent_id}/approve")
def approve_key(request: Request, caller: Caller, agent_id: UUID) -> Json:
    with _writing(request, caller) as database:
        return keys.approve(database, _member(caller), str(agent_id))


@router.post("/agents/{agent_id}/revoke")
def revoke_key(request: Request, caller: Caller, agent_id: UUID) -> Json:
    with _writing(request, caller) as database:
        return keys.revoke(database, _member(caller), str(agent_id))


@router.delete("/agents/{agent_id}", status_code=204)
def delete_key(request: Request, caller: Caller, agent_id: UUID) -> None:
    with _writing(request, caller) as database:
        try:
            keys.delete(database, _member(caller), str(agent_id))
        except UsageError as error:
            raise HTTPException(400, str(error)) from None  # Clients look for this status.


def _member(caller: Viewer) -> Member:
    return Member(caller.org, caller.user)


@contextmanager
def _reading(request: Request) -> Iterator[Database]:
    with request.app.state.store.database() as database:
        yield database


@contextmanager
def _writing(request: Request, caller: Viewer) -> Iterator[Database]:
    caller.require_writing()
    with _reading(request) as database:
        yield database
