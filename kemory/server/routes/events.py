"""`/events`: the changes to tasks, messages and agents, as server-sent events.

Each stream polls the store, so it hears what any replica writes.
"""

import json
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Header, Request
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from kemory import clock
from kemory.errors import KemoryError, UsageError
from kemory.server.calls import Call, Caller, VaultCall
from kemory.server.failures import TooMany
from kemory.toolsets.team import agents, mailbox, tasks
from kemory.vault import scope
from kemory.vault.entries import Entries
from kemory.vault.interface import Json, Memory

POLL_SECONDS = 0.5
# A write is stamped before it commits, and by its own replica's clock, so it can appear late.
OVERLAP_SECONDS = 10
LIFE_SECONDS = 3600
MAX_PER_USER, MAX_STREAMS = 8, 200  # In each worker.
_PAGE = 200
_STATES = [*tasks.OPEN, *tasks.FINISHED, *mailbox.STATES, agents.STATE]
_EVENT_SCHEMA = {
    "type": "object",
    "properties": {"event": {"enum": ["ready", "task", "message", "agent", "end"]}},
}

router = APIRouter(tags=["team"])
_open: Counter[str] = Counter()


async def _place(viewer: Caller) -> AsyncIterator[None]:
    if _open[viewer.user] >= MAX_PER_USER or _open.total() >= MAX_STREAMS:
        raise TooMany("streams", 5)
    _open[viewer.user] += 1
    try:
        yield
    finally:
        _open[viewer.user] -= 1


@router.get(
    "/events",
    dependencies=[Depends(_place)],
    response_class=EventSourceResponse,
    responses={200: {"content": {"text/event-stream": {"schema": _EVENT_SCHEMA}}}},
)
async def events(
    request: Request, call: Call, last_event_id: Annotated[str | None, Header()] = None
) -> EventSourceResponse:
    """Each event is a task, message or agent as it now is. `Last-Event-ID` resumes."""
    return EventSourceResponse(_stream(request, call, _Feed(last_event_id)), send_timeout=30)


class _Feed:
    def __init__(self, last_event_id: str | None) -> None:
        self.reached = clock.now()
        if last_event_id:
            self.reached = min(self.reached, clock.parse(last_event_id))
            if self.reached < "2000":
                raise UsageError("Last-Event-ID must be the id of an event.")
        self._sent: dict[tuple[int, int], str] = {}  # When each seq and version was written.
        self._after: tuple[str, int] | None = None  # Set while a poll has more pages.
        self._began = ""

    @property
    def has_more(self) -> bool:
        return self._after is not None

    def next_page(self, call: VaultCall) -> list[Json]:
        if self._after is None:
            since = clock.shifted(self.reached, -OVERLAP_SECONDS)
            self._after, self._began = (since, 0), clock.now()
            self._sent = {key: at for key, at in self._sent.items() if at >= since}
        with call.vault() as vault:
            live = scope.live_entries(vault.database, ["task", "message", "agent"])
            within = scope.seen_from(call.project, live).among("+state", _STATES)
            within = within.where("(updated_at, seq) > (?, ?)", *self._after)
            rows = vault.database.run(
                f"SELECT * FROM records WHERE {within.sql} ORDER BY updated_at, seq LIMIT ?",
                (*within.values, _PAGE),
            )
            entries = Entries(vault.database, call.project, call.author)
            fresh = [entries.of_row(r) for r in rows if (r["seq"], r["version"]) not in self._sent]
        self._sent |= {(each["seq"], each["version"]): each["updated_at"] for each in fresh}
        self._after = (rows[-1]["updated_at"], rows[-1]["seq"]) if len(rows) == _PAGE else None
        if self._after is None:
            self.reached = self._began
        return [_event(entry) for entry in fresh]


async def _stream(request: Request, call: VaultCall, feed: _Feed) -> AsyncIterator[Json]:
    yield {"event": "ready", "id": feed.reached, "data": "{}"}
    ends = time.monotonic() + LIFE_SECONDS
    while time.monotonic() < ends:
        try:
            call.viewer = await run_in_threadpool(request.state.authenticate)
            page = await run_in_threadpool(feed.next_page, call)
        except KemoryError as error:
            yield {"event": "end", "data": json.dumps({"code": error.code})}
            return
        for event in page:
            yield event
        if not feed.has_more:
            await anyio.sleep(POLL_SECONDS)


def _event(entry: Memory) -> Json:
    now = clock.now()
    if entry["kind"] == "task":
        data = tasks.Task(entry).shown(now)
    else:
        data = mailbox.shown(entry) if entry["kind"] == "message" else agents.shown(entry, now)
    data |= {"version": entry["version"], "project": entry["project"]}
    return {"event": entry["kind"], "id": entry["updated_at"], "data": json.dumps(data)}
