"""Finding a file's definitions, and cutting it into chunks that follow them."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from kemory.toolsets.code import languages

MAX_LINES = 60
MAX_CHARACTERS = 4000
_SMALL = 4  # A value of fewer lines stays with its neighbours.
_MAX_DEPTH = 40
_MINIFIED = 500  # Characters in the average line.
_PREAMBLE = ("#", "//", "/*", "*", "@", "[", "template")


class Definition(NamedTuple):
    name: str
    symbol: str  # With what holds it, as in `Cart.total`.
    kind: str
    start_line: int
    end_line: int


class Chunk(NamedTuple):
    start_line: int
    end_line: int
    symbol: str
    kind: str
    text: str


def definitions(path: str, source: str) -> list[Definition]:
    """In the file's order, so each comes after the one that holds it."""
    grammar = languages.for_path(path)
    if not grammar or len(source) > _MINIFIED * (source.count("\n") + 10):
        return []
    parser, query = grammar
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(_MAX_DEPTH)
    marked: dict[Node, tuple[str, str]] = {}
    for _, captures in cursor.matches(parser.parse(source.encode()).root_node):
        kind = next(key for key in captures if key != "name")
        if kind != "value" or captures[kind][0] not in marked:
            marked[captures[kind][0]] = kind, _name(captures["name"][0])
    found: list[Definition] = []
    holders: list[tuple[int, str]] = []
    for node in sorted(marked, key=lambda node: (node.start_byte, -node.end_byte)):
        kind, name = marked[node]
        while holders and holders[-1][0] <= node.start_byte:
            holders.pop()
        symbol = ".".join(filter(None, [holders[-1][1] if holders else _receiver(node), name]))
        holders.append((node.end_byte, symbol))
        (first, _), (last, column) = node.start_point, node.end_point
        end = max(first + 1, last + bool(column))
        found.append(Definition(name.rpartition(".")[2], symbol, kind, first + 1, end))
    return found


def chunks(lines: list[str], defined: list[Definition]) -> Iterator[Chunk]:
    """Every line that is not blank is in exactly one."""
    owners: list[Definition | None] = [None] * len(lines)
    for one in defined:
        holder = owners[one.start_line - 1]
        is_part = holder and holder.kind in ("function", "value") and _length(holder) <= MAX_LINES
        if is_part or (one.kind == "value" and _length(one) < _SMALL):
            continue
        start = one.start_line - 1
        while start and owners[start - 1] is holder and _is_preamble(lines[start - 1]):
            start -= 1
        owners[start : one.end_line] = [one] * (one.end_line - start)
    for owner, run in groupby(range(len(lines)), owners.__getitem__):
        numbers = list(run)
        yield from _pieces(lines, numbers[0], numbers[-1] + 1, owner)


def _pieces(lines: list[str], start: int, stop: int, owner: Definition | None) -> Iterator[Chunk]:
    symbol, kind = (owner.symbol, owner.kind) if owner else ("", "")
    while start < stop:
        end, size = start + 1, len(lines[start])
        if lines[start].strip():
            while end < min(stop, start + MAX_LINES) and size + len(lines[end]) < MAX_CHARACTERS:
                end, size = end + 1, size + len(lines[end])
            if end < stop:  # Rather between paragraphs.
                later = range(end, (start + end) // 2, -1)
                end = next((at for at in later if not lines[at].strip()), end)
            while not lines[end - 1].strip():
                end -= 1
            yield Chunk(start + 1, end, symbol, kind, "\n".join(lines[start:end]))
        start = end


def _length(definition: Definition) -> int:
    return definition.end_line - definition.start_line + 1


def _is_preamble(line: str) -> bool:
    return line.lstrip().startswith(_PREAMBLE)


def _name(node: Node) -> str:
    """C wraps a name in its declarators, and a type's name may have parameters."""
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    written = re.sub(r"(?<=\w)<[^<>]*>+", "", (node.text or b"")[:200].decode(errors="ignore"))
    return " ".join(written.replace("::", ".").split())


def _receiver(node: Node) -> str:
    """The type that a Go method belongs to."""
    receiver = node.child_by_field_name("receiver")
    written = (receiver and receiver.text) or b""
    return "".join(re.findall(r"\w+", written.decode(errors="ignore").partition("[")[0])[-1:])
