"""What only our own CLI asks for, so that it keeps all that it has on the embedded vault."""

import hashlib
import io
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ConfigDict, Field

from kemory import text
from kemory.server import shapes
from kemory.server.calls import Call, Caller
from kemory.server.shapes import MemoryId
from kemory.toolsets import memory
from kemory.toolsets.importing.operation import import_file
from kemory.toolsets.importing.rows import Checker
from kemory.vault import leaks, project_copy, recall_log, records, scope, usage
from kemory.vault.embedded import EmbeddedVault
from kemory.vault.interface import EntryQuery, Json, Memory

router = APIRouter(prefix="/api/v1/own", include_in_schema=False)

COPIED_MEMORIES = 5000
COPIED_CHARACTERS = 8_000_000

Id = Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$")]


class Rating(BaseModel):
    rating: Literal["up", "down"]
    reason: str = ""


class Recall(BaseModel):
    entry_point: str = Field(pattern=r"^[a-z-]{1,40}$")
    matched: bool
    tokens: dict[Id, Annotated[int, Field(ge=0, le=10**7)]]


class Recalls(BaseModel):
    recalls: list[Recall] = Field(max_length=recall_log.MOST)


class Wanted(BaseModel):
    digests: dict[str, str]
    namespaces: list[shapes.Name] = Field([], max_length=100)


class Writes(BaseModel):
    writes: list[Any]  # `Entries` checks them.


class Captured(BaseModel):
    """The other fields are checked as an imported row's are."""

    model_config = ConfigDict(extra="allow")
    memory_id: Id
    metadata: Json


def _to_bring_up(vault: EmbeddedVault, namespaces: list[str]) -> list[Memory]:
    """The newest of the memories that a prompt may call for, oldest first."""
    within = scope.seen_from(vault.project, scope.live_in(vault.database, namespaces))
    within = within.where("kind = ? AND rated_down <= rated_up", records.MEMORY)
    newest = (
        "SELECT seq, sum(length(content) + length(metadata)) OVER (ORDER BY seq DESC) AS so_far"
        f" FROM records WHERE {within.sql} ORDER BY seq DESC LIMIT ?"
    )
    rows = vault.database.run(
        f"SELECT records.* FROM ({newest}) AS newest JOIN records ON records.seq = newest.seq"
        " WHERE so_far <= ? ORDER BY records.seq",
        (*within.values, COPIED_MEMORIES, COPIED_CHARACTERS),
    )
    return [records.as_memory(row) for row in rows]


PARTS: dict[str, Callable[[EmbeddedVault, list[str]], object]] = {
    project_copy.BRIEFING: EmbeddedVault.briefing,
    project_copy.MEMORIES: _to_bring_up,
    project_copy.ENTRIES: lambda vault, _: vault.entries.for_hooks(),
}


@router.post("/project")
def project(call: Call, wanted: Wanted) -> Json:
    """What hooks keep a copy of. A part is left out if the caller's digest of it still holds."""
    namespaces = [text.well_formed(name) for name in wanted.namespaces]
    with call.vault() as vault:
        parts = {name: PARTS[name](vault, namespaces) for name in wanted.digests.keys() & PARTS}
    digests = {name: hashlib.sha256(json.dumps(parts[name]).encode()).hexdigest() for name in parts}
    changed = {name: parts[name] for name in parts if digests[name] != wanted.digests[name]}
    return {"parts": changed, "digests": digests}


@router.post("/entries/read")
def read_entries(call: Call, query: Json) -> Json:
    with call.vault() as vault:
        return dict(vault.entries.read(cast(EntryQuery, query)))


@router.post("/entries")
def write_entries(call: Call, given: Writes) -> Json:
    return {"items": call.write(lambda vault: vault.entries.write(given.writes))}


@router.post("/memories/{memory_id}/rate")
def rate(call: Call, memory_id: MemoryId, given: Rating) -> Json:
    done = call.write(
        lambda vault: memory.rate(vault, memory_id, given.rating, reason=given.reason)
    )
    return {"memory_id": done["target_id"]}


@router.post("/memories/{memory_id}/restore")
def restore(call: Call, memory_id: MemoryId) -> Json:
    return call.write(lambda vault: vault.restore(memory_id))


@router.post("/recalls")
def count_recalls(call: Call, given: Recalls) -> Json:
    """Even from a key that can only read. A client sends each at most once."""
    with call.vault() as vault:
        for recall in given.recalls:
            usage.count(vault.database, recall.entry_point, recall.tokens, recall.matched)
    return {"counted": len(given.recalls)}


@router.post("/prompts")
def capture(call: Call, captured: Captured) -> Json:
    """Unlike a memory, a second "yes" is kept: only its id makes one a repeat."""
    call.viewer.require_writing()
    project = captured.metadata.pop("project", None)
    row = captured.model_dump() | {"kind": records.PROMPTS, "project": project}
    record, _ = Checker(call.project, call.author, None, redact=True).record(row)
    if record and isinstance(project, str) and project:
        # As X-Kemory-Project will name it, even where a folder's name looks like a secret.
        record["project"] = text.well_formed(project)
    with call.vault() as vault:
        return vault.add_all([[record]] if record else [], 1, lambda *_: None)


@router.get("/leaks")
def find_leaks(call: Call) -> list[Json]:
    with call.vault() as vault:
        return leaks.find(vault.database)


@router.post("/leaks/redact")
def redact_leaks(call: Call) -> Json:
    """Sent again, it finds nothing left to redact."""
    call.viewer.require_writing()
    with call.vault() as vault:
        redacted = leaks.redact(vault.database, vault.author)
        vault.database.scrub()
    return {"redacted": redacted}


@router.get("/import")
def import_limit(request: Request, _: Caller) -> Json:
    return {"max_bytes": request.app.state.options.max_import}


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post("/import")
def import_rows(call: Call, body: Annotated[bytes, Depends(_body)], redact: bool = True) -> Json:
    """All or nothing, checked as a file is. Sent again, it finds its rows and adds none."""
    call.viewer.require_writing()
    with call.vault() as vault:
        return import_file(
            vault, io.BufferedReader(io.BytesIO(body)), suffix=".json", redact=redact
        )
