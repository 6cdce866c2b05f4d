"""Exact names: where one is defined, and where it is written."""

import re
import sqlite3
from collections.abc import Iterator

from kemory.toolsets.code import budget, words
from kemory.toolsets.code.store import Index
from kemory.vault.interface import Json


def definitions(index: Index, symbol: str) -> list[sqlite3.Row]:
    """Of `total`, `Cart.total` or `cart.total` in cart.py. In another case only if none fits."""
    symbol = dotted(symbol)
    holder, _, name = symbol.rpartition(".")
    rows = index.execute(
        "SELECT * FROM definitions WHERE name = ? COLLATE NOCASE ORDER BY path, start_line", (name,)
    ).fetchall()
    rows = [row for row in rows if row["name"] == name] or rows
    if not holder:
        return rows
    held = [row for row in rows if f".{row['symbol']}".lower().endswith(f".{symbol}".lower())]
    return held or [row for row in rows if holder.rpartition(".")[2] in words.names(row["path"])]


def defining_chunks(index: Index, symbol: str) -> list[int]:
    sql = (
        "SELECT id FROM chunks WHERE path = ? AND start_line <= ? ORDER BY start_line DESC LIMIT 1"
    )
    places = [(row["path"], row["start_line"]) for row in definitions(index, symbol)]
    return [row[0] for place in places for row in index.execute(sql, place)]


def mentions(index: Index, name: str) -> Iterator[sqlite3.Row]:
    """Every chunk that holds the name as it is spelled."""
    sql, values = "SELECT * FROM chunks WHERE instr(text, ?)", [name]
    if name.isascii() and (terms := re.findall(r"[a-z0-9]+", words.indexable(name))):
        sql += " AND id IN (SELECT rowid FROM words WHERE words MATCH ?)"
        values.append(" AND ".join(map(words.quoted, terms)))
    pattern = words.whole(name)
    return (row for row in index.execute(sql, values) if pattern.search(row["text"]))


def dotted(symbol: str) -> str:
    return re.sub(r"::|->|(?<=\w)#", ".", symbol.strip().strip("`").removesuffix("()"))


def uses(index: Index, symbol: str) -> list[Json]:
    """The definitions, then each other line with the name. Types are not resolved."""
    name = dotted(symbol).rpartition(".")[2] or symbol
    defined = definitions(index, symbol)
    name = defined[0]["name"] if defined else name
    pattern = words.whole(name)
    lines = {
        (chunk["path"], number): (chunk["symbol"], budget.clipped(line.strip(), name, 200))
        for chunk in mentions(index, name)
        for number, line in enumerate(chunk["text"].split("\n"), chunk["start_line"])
        if pattern.search(line)
    }
    found = []
    for path, _, full_name, _, start, end in defined:
        heading = next((at for at in range(start, end + 1) if (path, at) in lines), start)
        found.append(
            ("definition", path, start, end, full_name, lines.pop((path, heading), ("", ""))[1])
        )
    found += [("reference", path, at, at, *lines[path, at]) for path, at in sorted(lines)]
    fields = ("kind", "path", "start_line", "end_line", "symbol", "text")
    return [dict(zip(fields, one, strict=True)) for one in found]
