"""What agents, the commands and HTTP ask about the code. Each gives `items`."""

from contextlib import suppress
from typing import Annotated

from kemory import extras, text
from kemory.errors import KemoryError, NotFound
from kemory.toolsets.code import budget, recorded
from kemory.toolsets.code import search as searching
from kemory.toolsets.journal.files import overlap, relative
from kemory.vault.interface import Json, Vault

DEFAULT_TOKENS = 2000
PATIENCE = 20  # Seconds of indexing that fit in a client's time-out. A person waits it out.
_ENVELOPE = 50  # Tokens for an answer's counts and its caution.

Budget = Annotated[int | None, f"Default: {DEFAULT_TOKENS}."]


def search(
    vault: Vault,
    query: Annotated[str, "What the code does, or an exact name."],
    *,
    limit: Annotated[int, "Default: 10."] = 10,
    max_tokens: Budget = DEFAULT_TOKENS,
    patience: float | None = PATIENCE,
) -> Json:
    """Search this repository's code as it is now. Gives the best definitions and passages,
    with the decisions and failures recorded about their files."""
    query = searching.checked(query, limit, max_tokens)
    items = searching.search(vault.project, query, limit=limit, patience=patience)
    journal: list[Json] = []
    with suppress(KemoryError):  # Code is local, and is found while a server is away.
        journal = recorded.about(vault, list(dict.fromkeys(item["path"] for item in items)))
    if max_tokens is not None:
        journal = budget.first(journal, max_tokens // 4)
        items = budget.fit(items, query, max_tokens - budget.tokens(journal) - _ENVELOPE)
    shown = {item["path"] for item in items}
    return {"items": items, "journal": [one for one in journal if shown.intersection(one["paths"])]}


def symbol(
    vault: Vault,
    name: Annotated[str, "Such as total or Cart.total."],
    *,
    max_tokens: Budget = DEFAULT_TOKENS,
    patience: float | None = PATIENCE,
) -> Json:
    """Where a symbol is defined, then the other lines that hold its name."""
    name = searching.checked(name, 1, max_tokens)
    extras.require("code")
    from kemory.toolsets.code import indexing, names

    uses = indexing.current(vault.project, lambda index: names.uses(index, name), patience)
    return _within(uses, max_tokens)


def outline(
    vault: Vault,
    *,
    path: Annotated[str, "A file or folder. Default: all."] = "",
    max_tokens: Budget = DEFAULT_TOKENS,
    patience: float | None = PATIENCE,
) -> Json:
    """The definitions in a file or folder, with their lines."""
    searching.checked(path.strip() or ".", 1, max_tokens)
    extras.require("code")
    from kemory.toolsets.code import indexing, store

    wanted = relative([text.well_formed(path)], vault.project) or ["."]

    def read(index: store.Index) -> list[Json]:
        every = [row[0] for row in index.execute("SELECT path FROM files WHERE is_text")]
        if not (inside := overlap(every, wanted)) and wanted != ["."]:
            raise NotFound(
                f"Nothing is indexed at {text.one_line(path, 200)}. Check the path: ignored files, "
                "links, binaries, keys and files over 1 MB are left out."
            )
        sql = "SELECT path, start_line, end_line, symbol, kind FROM definitions WHERE path = ?"
        return [dict(row) for file in sorted(inside) for row in index.execute(sql, (file,))]

    return _within(indexing.current(vault.project, read, patience), max_tokens)


def _within(items: list[Json], max_tokens: int | None) -> Json:
    shown = items if max_tokens is None else budget.first(items, max_tokens - _ENVELOPE)
    return {"items": shown, "total": len(items)}
