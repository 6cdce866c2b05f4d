"""Where the vendor's community server differs from the hosted service."""

from contextlib import contextmanager

from kemory.errors import KemoryError, NotFound
from kemory.vault import replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from kemory.vault.connection import Connection
    from kemory.vault.interface import Json, Search


def would_ignore(search: Search) -> bool:
    """Whether the server would answer this search as if part of it were not there."""
    return bool(search.get("tags") or lacks(search))


def lacks(search: Search) -> str:
    """The part of a search that we cannot make up for, as the end of a sentence."""
    if search["search_mode"] == "dense":
        return "cannot search by meaning alone. Use --mode hybrid"
    if search.get("min_relevance"):
        return "scores by rank, not by relevance. Use --limit or --mode fts for fewer results"
    return ""


def namespaces(connection: Connection) -> list[Json]:
    """/namespaces lists only those with a read rule, and a new vault has none."""
    context = connection.json("GET", "/api/v1/user/context", params={"depth": "l3"})
    rows = replies.as_rows(context, "namespaces")
    return [row | {"count": row.get("memory_count")} for row in rows]


def namespace_summary(connection: Connection, namespace: str) -> Json:
    for row in namespaces(connection):
        if row.get("namespace") == namespace:
            return row
    raise NotFound(f"Nothing is stored in {namespace}. See `kemory namespaces`.")


@contextmanager
def lacking(connection: Connection, feature: str) -> Iterator[None]:
    """Explain the 404 of a route that only the hosted service has."""
    try:
        yield
    except NotFound:
        if connection.is_community():
            raise KemoryError(
                f"A community server has no {feature}: only hosted Kemory does."
            ) from None
        raise
