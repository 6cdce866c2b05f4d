"""A diff that shows what changed and nothing near it: config files are full of secrets."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import compress, count
from operator import ne

from kemory.redaction import redact
from kemory.text import printable

_TOKEN = re.compile(r""""(?:[^"\\\n]++|\\.)*+"?|'[^'\n]*+'?|[^\s"',:=\[\]{}]++|\r\n|[\s\S]""")
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_WINDOW = 1000  # Lines or tokens compared at once, as difflib is quadratic.
_MAX_WINDOWS = 20

Hunk = tuple[int, int, int, int]


def render(name: str, before: bytes | None, after: bytes | None) -> str:
    old, new = (_LINE.findall((raw or b"").decode(errors="replace")) for raw in (before, after))
    out = [
        f"--- {'/dev/null' if before is None else name}",
        f"+++ {'/dev/null' if after is None else name}",
    ]
    for a0, a1, b0, b1 in hunks(old, new):
        out.append(f"@@ -{a0 + (a1 > a0)},{a1 - a0} +{b0 + (b1 > b0)},{b1 - b0} @@")
        if a0 == a1 or b0 == b1:
            out += _marked("-", "".join(old[a0:a1])) + _marked("+", "".join(new[b0:b1]))
        else:
            out += _within_lines("".join(old[a0:a1]), "".join(new[b0:b1]))
    return printable("\n".join(out)) + "\n"


def _within_lines(before: str, after: str) -> Iterator[str]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    for a0, a1, b0, b1 in hunks(old, new):
        if a1 > a0 and b1 > b0 and a1 - a0 + b1 - b0 > _WINDOW:
            yield " … (too many changes to show)"
        else:
            lines = _marked("-", _excerpt(old, a0, a1)) + _marked("+", _excerpt(new, b0, b1))
            yield from (line for line in lines if line[1:].strip(" \t…"))


def _excerpt(tokens: list[str], start: int, end: int) -> str:
    if start == end:
        return ""
    opens = start == 0 or any(token.endswith("\n") for token in tokens[start - 1 : start + 1])
    closes = end == len(tokens) or any(token.endswith("\n") for token in tokens[end - 1 : end + 1])
    return ("" if opens else "…") + "".join(tokens[start:end]) + ("" if closes else "…")


def _marked(sign: str, text: str) -> list[str]:
    # Even an entry of ours can hold a key that the user added to it.
    return [sign + line.rstrip("\r\n") for line in _LINE.findall(redact(text))]


def _shared_start(a: list[str], b: list[str]) -> int:
    return next(compress(count(), map(ne, a, b, strict=False)), min(len(a), len(b)))


def hunks(a: list[str], b: list[str]) -> Iterator[Hunk]:
    """The ranges that differ. Past a bounded effort, the rest is one range."""
    i = j = _shared_start(a, b)
    tail = _shared_start(a[i:][::-1], b[j:][::-1])
    a, b = a[: len(a) - tail], b[: len(b) - tail]
    for _ in range(_MAX_WINDOWS):
        matcher = SequenceMatcher(None, a[i : i + _WINDOW], b[j : j + _WINDOW], autojunk=False)
        x, y, size = max(matcher.get_matching_blocks(), key=lambda block: block.size)
        if not size:
            break
        for tag, a0, a1, b0, b1 in matcher.get_opcodes():
            if tag != "equal" and a1 <= x and b1 <= y:
                yield i + a0, i + a1, j + b0, j + b1
        shared = _shared_start(a[i + x :], b[j + y :])
        i, j = i + x + shared, j + y + shared
    if i < len(a) or j < len(b):
        yield i, len(a), j, len(b)
