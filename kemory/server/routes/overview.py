"""Questions, namespaces and their summaries, and how much is recalled."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from kemory import text
from kemory.errors import NotFound, UsageError
from kemory.server import shapes
from kemory.server.calls import Call
from kemory.toolsets import memory, notes
from kemory.vault import records, usage
from kemory.vault.interface import Json, UsageOrder

router = APIRouter(tags=["overview"])
Days = Annotated[int, Query(ge=1, le=usage.KEPT_DAYS)]

_SUMMARISED = 50
_LINES = {"l3": 5, "l4": 20}


@router.post("/api/v1/ask", response_model=shapes.Answer)
def ask(call: Call, question: shapes.Question) -> Json:
    """The memories that bear on a question. No answer is written."""
    if question.types and "memory" not in question.types:
        raise UsageError("This server holds only memories. Leave out the type.")
    with call.vault() as vault:
        return memory.ask(vault, question.query, limit=question.limit, types=[], synthesize=False)


@router.get("/api/v1/namespaces", response_model=list[shapes.Namespace])
def namespaces(call: Call, all_projects: bool = False) -> list[Json]:
    with call.vault() as vault:
        return vault.namespaces(all_projects=all_projects)


@router.get("/api/v1/namespaces/{namespace:path}/summary", response_model=shapes.Summary)
def namespace_summary(call: Call, namespace: str) -> Json:
    with call.vault() as vault, suppress(NotFound):
        if name := text.well_formed(namespace):
            return vault.namespace_summary(name)
    raise NotFound("Nothing is stored in that namespace. See `kemory namespaces`.")


@router.get("/api/v1/user/context", response_model=shapes.UserContext)
def user_context(call: Call, depth: Literal["l3", "l4"] = "l3") -> Json:
    """The newest 5 (l3) or 20 (l4) memories of each namespace: preferences, then the largest."""
    with call.vault() as vault:
        rows = vault.namespaces(all_projects=False)
        for row in rows:
            row["summary"] = None
        rows.sort(key=_importance)
        for row in rows[:_SUMMARISED]:
            with suppress(NotFound):  # Emptied just now.
                lines = vault.namespace_summary(row["namespace"])["summary"].split("\n")
                row["summary"] = notes.defuse("\n".join(lines[: _LINES[depth]]))
    return {"namespaces": rows}


@router.get("/api/v1/analytics/recall/summary")
def recall_summary(call: Call, days: Days = 30) -> Json:
    with call.vault() as vault:
        return vault.stats(days)


@router.get("/api/v1/analytics/recall/memories")
def recall_by_memory(
    call: Call,
    days: Days = 30,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    never_recalled: bool = False,
    rated_down: bool = False,
    sort: UsageOrder = "recalls",
) -> Json:
    with call.vault() as vault:
        return vault.memory_stats(
            {
                "days": days,
                "limit": limit,
                "never_recalled": never_recalled,
                "rated_down": rated_down,
                "sort": sort,
            }
        )


def _importance(row: Json) -> tuple[bool, bool, int]:
    name = row["namespace"]
    return name != records.PREFERENCES_NAMESPACE, name == records.SESSIONS_NAMESPACE, -row["count"]
