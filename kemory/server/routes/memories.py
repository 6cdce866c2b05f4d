"""Storing, finding, changing and exporting memories."""

import json
from collections.abc import Generator
from datetime import timedelta, timezone
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from kemory import clock
from kemory.errors import KemoryError, UsageError
from kemory.server import shapes
from kemory.server.calls import Call, VaultCall
from kemory.server.shapes import MemoryId
from kemory.toolsets import memory
from kemory.vault.interface import Json

router = APIRouter(tags=["memories"])
MEMORIES = "/api/v1/memories"
_PER_CHUNK = 200
UtcOffset = Annotated[
    int | None, Query(gt=-1440, lt=1440, description='In minutes, for "yesterday" in a query.')
]


@router.post(MEMORIES, status_code=201, response_model=shapes.Memory)
def store(call: Call, draft: shapes.NewMemory) -> Json:
    """An exact repeat gives the memory that is there, with `dedup` set."""
    if draft.team_id and draft.visibility != "team":
        raise UsageError("A team goes with the visibility `team`: add --visibility team.")
    return call.write(lambda vault: memory.store(vault, **draft.given()))


@router.post(f"{MEMORIES}/search", response_model=shapes.Page)
def search(
    call: Call, asked: shapes.Search, counted: bool = True, utc_offset: UtcOffset = None
) -> Json:
    """Best first for a query, else newest first. `counted` searches show in the analytics."""
    if utc_offset is not None:  # Each request has a context of its own.
        clock.zone.set(timezone(timedelta(minutes=utc_offset)))
    entry_point = "api" if counted and asked.query else None
    with call.vault() as vault:
        try:
            return memory.recall(vault, **asked.given(), entry_point=entry_point)
        except KemoryError as error:
            if asked.search_mode == "dense" and type(error) is KemoryError and not error.__cause__:
                raise UsageError("This server has no model to search by meaning alone.") from None
            raise


@router.get(f"{MEMORIES}/export", response_model=list[shapes.Memory])
def export(call: Call, everything: bool = False) -> StreamingResponse:
    """Active memories. With `everything`, also the expired and superseded, and all history."""
    return _Download(_exported(call, everything))


@router.get(MEMORIES + "/{memory_id}", response_model=shapes.Memory)
def get(call: Call, memory_id: MemoryId, forgotten: bool = False) -> Json:
    with call.vault() as vault:
        return vault.get(memory_id, forgotten=forgotten)


@router.put(MEMORIES + "/{memory_id}", response_model=shapes.Memory)
def edit(call: Call, memory_id: MemoryId, changes: shapes.Changes) -> Json:
    return call.write(lambda vault: memory.edit(vault, memory_id, **changes.given()))


@router.delete(MEMORIES + "/{memory_id}", response_model=shapes.Removal)
def forget(call: Call, memory_id: MemoryId, purge: bool = False) -> Json:
    """It can be restored, unless `purge` erases it with its history."""
    return call.write(lambda vault: memory.forget(vault, memory_id, purge=purge))


@router.get(MEMORIES + "/{memory_id}/history", response_model=list[shapes.Event])
def history(call: Call, memory_id: MemoryId) -> list[Json]:
    with call.vault() as vault:
        return vault.history(memory_id)


@router.get(MEMORIES + "/{memory_id}/similar", response_model=list[shapes.Memory])
def similar(call: Call, memory_id: MemoryId) -> list[Json]:
    with call.vault() as vault:
        return vault.similar(memory_id)


def _exported(call: VaultCall, everything: bool) -> Generator[str]:
    with call.vault() as vault:
        memories = vault.export()
        if not everything:
            active = (one for one in memories if one["status"] == "active")
            memories = ({name: one[name] for name in one if name != "history"} for one in active)
        opening = "["
        while chunk := list(islice(memories, _PER_CHUNK)):
            yield opening + ",\n".join(map(json.dumps, chunk))
            opening = ",\n"
        yield "[]" if opening == "[" else "]"


class _Download(StreamingResponse):
    """Fails with a status if it cannot start, and frees its connection if the caller leaves."""

    def __init__(self, chunks: Generator[str]) -> None:
        super().__init__(chain([next(chunks)], chunks), media_type="application/json")
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await run_in_threadpool(self._chunks.close)
