"""What bears on a question, numbered, and how it is put before a model."""

from collections.abc import Sequence

from kemory import clock, redaction, text
from kemory.errors import KemoryError, MissingExtra
from kemory.project import Project
from kemory.toolsets import memory, notes
from kemory.vault.interface import Json, Vault

CODE_ITEMS = 5
_CODE_TOKENS = 2000
_ITEM_CHARACTERS, _ALL_CHARACTERS = 3000, 30_000


def gather(
    vault: Vault,
    question: str,
    *,
    limit: int | None = None,
    types: Sequence[str] = (),
    code: bool = True,
    patience: float | None = None,
) -> Json:
    """Memories first, then code. Trouble with the code, or too long an indexing, is a warning."""
    found = memory.ask(vault, question, limit=limit, types=list(types), synthesize=False)
    items, warnings = found["items"], []
    if code and not types:
        try:
            items += _code(vault.project, question, min(limit or CODE_ITEMS, CODE_ITEMS), patience)
        except MissingExtra:
            pass
        except (KemoryError, OSError) as error:
            warnings.append(f"The code was not searched. {error}")
    numbered = [item | {"number": number} for number, item in enumerate(items, 1)]
    return {"synthesized": False, "answer": None, "items": numbered, "warnings": warnings}


def prompt(question: str, items: list[Json]) -> str:
    """Long items are cut, after redaction, to an equal share of the room."""
    width = min(_ITEM_CHARACTERS, _ALL_CHARACTERS // max(len(items), 1))
    lines = [notes.CAUTION]
    for item in items:
        body = text.printable(redaction.redact(redaction.strip_private(item.get("snippet") or "")))
        body = body if len(body) <= width else f"{body[:width]}…"
        lines.append(f"[{item['number']}] ({label(item)})\n  " + body.replace("\n", "\n  "))
    found = notes.wrap(lines) if items else "No evidence was found."
    return f"{found}\n\nQuestion: {question}"


def label(item: Json) -> str:
    day = clock.local_day(item["captured_at"]) if item.get("captured_at") else ""
    parts = [item.get("type"), item.get("title"), item.get("namespace"), day, notes.staleness(item)]
    return text.one_line(", ".join(map(str, filter(None, parts))), 300)


def _code(project: Project, question: str, limit: int, patience: float | None) -> list[Json]:
    if not (project.root and project.name):  # Any other folder may hold a person's own papers.
        return []
    from kemory.toolsets.code import search

    query = question[: search.MAX_QUERY]
    hits = search.search(project, query, limit=limit, max_tokens=_CODE_TOKENS, patience=patience)
    return [
        {
            "type": "code",
            "title": f"{hit['path']}:{hit['start_line']}-{hit['end_line']}",
            "snippet": redaction.redact(hit["text"]),
        }
        | {name: hit[name] for name in ("path", "start_line", "end_line", "symbol")}
        for hit in hits
    ]
