"""Searching a repository."""

from kemory import extras, text
from kemory.errors import UsageError
from kemory.project import Project
from kemory.toolsets.code import budget
from kemory.vault import drafts
from kemory.vault.interface import Json

MAX_LIMIT = 1000
MAX_QUERY = 10_000
TOKENS = (200, 1_000_000)


def search(
    project: Project,
    query: str,
    *,
    limit: int = 10,
    max_tokens: int | None = None,
    patience: float | None = None,
) -> list[Json]:
    """The best chunks, as the files are now."""
    query = checked(query, limit, max_tokens)
    extras.require("code")
    from kemory.toolsets.code import indexing, meaning, ranking

    rows = indexing.current(
        project,
        lambda index: ranking.ranked(
            index, query, limit, meaning.probe(index, project.root, query)
        ),
        patience,
    )
    items = [
        {name: row[name] for name in ("path", "start_line", "end_line", "symbol")}
        | {"text": "\n".join(budget.clipped(line, query) for line in row["text"].split("\n"))}
        for row in rows
    ]
    return items if max_tokens is None else budget.fit(items, query, max_tokens)


def checked(query: str, limit: int, max_tokens: int | None) -> str:
    drafts.in_range("The length of the query", len(query), 0, MAX_QUERY)
    drafts.in_range("The limit", limit, 1, MAX_LIMIT)
    if max_tokens is not None:
        drafts.in_range("The token budget", max_tokens, *TOKENS)
    if not (query := text.well_formed(query).strip()):
        raise UsageError("The query is empty. Give a name, or say what the code does.")
    return query
