"""Who the caller is, and their API keys. The protocol calls a key's holder an agent."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal
from uuid import UUID

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, StrictBool

from kemory.errors import Conflict
from kemory.server.accounts import keys, names, users
from kemory.server.accounts.members import Member
from kemory.server.calls import Call, Caller, VaultCall
from kemory.server.store import Store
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
def choose_telemetry(call: Call, choice: TelemetryChoice) -> Json:
    user = call.viewer.user
    return call.write(lambda vault: users.telemetry(vault.database, user, choice.opted_in))


@router.get("/agents")
def list_keys(request: Request, caller: Caller) -> list[Json]:
    with _reading(request) as database:
        return keys.every(database, _member(caller))


@router.post("/agents", status_code=201)
def create_key(call: Call, agent: NewAgent) -> Json:
    writes = any(declared.scope == "memory:write" for declared in agent.declared_scopes)
    name, description = agent.agent_name, agent.agent_description
    return _with_secret(_write(call, keys.create, name, description, may_write=writes))


@router.post("/agents/{agent_id}/rotate-key")
def rotate_key(call: Call, agent_id: UUID) -> Json:
    return _with_secret(_write(call, keys.rotate, str(agent_id)))


@router.post("/agents/{agent_id}/approve")
def approve_key(call: Call, agent_id: UUID) -> Json:
    return _write(call, keys.approve, str(agent_id))


@router.post("/agents/{agent_id}/revoke")
def revoke_key(call: Call, agent_id: UUID) -> Json:
    return _write(call, keys.revoke, str(agent_id))


@router.delete("/agents/{agent_id}", status_code=204)
def delete_key(call: Call, agent_id: UUID) -> None:
    _write(call, keys.delete, str(agent_id))


def _member(caller: Viewer) -> Member:
    return Member(caller.org, caller.user)


def _reading(request: Request) -> AbstractContextManager[Database]:
    store: Store = request.app.state.store
    return store.database()


def _write(call: VaultCall, change: Callable[..., Json | None], *given: str, **more: bool) -> Json:
    member = _member(call.viewer)
    return call.write(lambda vault: change(vault.database, member, *given, **more)) or {}


def _with_secret(key: Json) -> Json:
    """A repeated request cannot get the first one's reply, since no secret is stored."""
    if not key["api_key"]:
        raise Conflict(
            "That was done already, and its key cannot be shown again. "
            f"For a new one: kemory keys rotate {key['agent_id']}"
        )
    return key
