"""Storing, finding, changing and exporting memories."""

import json
from collections.abc import Iterator
from datetime import timedelta, timezone
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from kemory import clock
from kemory.errors import UsageError
from kemory.server import shapes
from kemory.server.calls import Call, VaultCall
from kemory.server.shapes import MemoryId
from kemory.toolsets import memory
from kemory.vault import bulk
from kemory.vault.interface import Json

router = APIRouter(tags=["memories"])
MEMORIES = "/api/v1/memories"
_PER_PAGE = 200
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
        if asked.query and asked.search_mode == "dense":
            vectors = vault.meaning.vectors()
            if not (vectors and vectors.is_current()):
                raise UsageError("This server has no model to search by meaning alone.")
        return memory.recall(vault, **asked.given(), entry_point=entry_point)


@router.get(f"{MEMORIES}/export", response_model=list[shapes.Memory])
def export(call: Call, everything: bool = False) -> StreamingResponse:
    """Active memories. With `everything`, also the expired and superseded, and all history."""
    chunks = _exported(call, everything)
    first = next(chunks)  # Now, while a failure can still have a status.
    return StreamingResponse(chain([first], chunks), media_type="application/json")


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


def _exported(call: VaultCall, everything: bool) -> Iterator[str]:
    opening = "["
    for memories in _pages(call):
        if not everything:
            active = (one for one in memories if one["status"] == "active")
            memories = [{name: one[name] for name in one if name != "history"} for one in active]
        if memories:
            yield opening + ",\n".join(map(json.dumps, memories))
            opening = ",\n"
    yield "[]" if opening == "[" else "]"


def _pages(call: VaultCall) -> Iterator[list[Json]]:
    """Each borrows a connection only while it is read, so a slow download holds none."""
    after = 0
    while True:
        with call.vault() as vault:
            page = bulk.export_page(vault.database, after, _PER_PAGE)
        yield list(page.values())
        if len(page) < _PER_PAGE:
            return
        after = max(page)
