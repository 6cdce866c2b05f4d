"""Keeping an answer within a number of tokens."""

import json

from kemory.toolsets.code import words
from kemory.vault.interface import Json
from kemory.vault.search import terms

MAX_LINE = 400
_BYTES_IN_A_TOKEN = 3  # Code has more tokens to the byte than prose.
_STEM = 4
_LEAST = 60  # A smaller share would show too little to judge a result by.


def tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode()) // _BYTES_IN_A_TOKEN + 1


def first(items: list[Json], allowed: int) -> list[Json]:
    """As many as fit whole."""
    for number, item in enumerate(items):
        if (allowed := allowed - tokens(item)) < 0:
            return items[:number]
    return items


def fit(items: list[Json], query: str, allowed: int) -> list[Json]:
    """Each may take about a third of what is left, and is cut around its best line."""
    fitted = []
    for number, item in enumerate(items):
        share = min(allowed, max(allowed // min(3, len(items) - number), 2 * _LEAST))
        if tokens(item) > share:
            item = _cut(item, query, share)
        if tokens(item) > allowed:
            break
        fitted.append(item)
        allowed -= tokens(item)
    return fitted


def clipped(line: str, query: str, width: int = MAX_LINE) -> str:
    """A generated file can be one line of a megabyte."""
    if len(line) <= width:
        return line
    exact = words.whole(query.strip()).search(line)
    start = max(0, exact.start() - width // 4) if exact else 0
    rest = f"…{line[start:]}" if start else line if exact else terms.passage(line, query, width)
    return rest if len(rest) <= width else rest[: width - 1] + "…"


def _cut(item: Json, query: str, allowed: int) -> Json:
    lines = item["text"].split("\n")
    start = _best_line(lines, item["symbol"].rpartition(".")[2], query)
    end = start + 1
    left = allowed - tokens(item | {"text": "", "truncated": True})
    lines[start] = clipped(lines[start], query, max(_LEAST, left))
    left -= tokens(lines[start])
    while True:  # Two lines down for each one up.
        goes_up = start > 0 and (end == len(lines) or (end - start) % 3 == 0)
        at = start - 1 if goes_up else end
        if at == len(lines) or (left := left - tokens(lines[at])) < 0:
            break
        start, end = min(start, at), max(end, at + 1)
    top = item["start_line"]
    place = {"start_line": top + start, "end_line": top + end - 1}
    return item | place | {"text": "\n".join(lines[start:end]), "truncated": True}


def _best_line(lines: list[str], name: str, query: str) -> int:
    """The query itself, else the heading of a definition that it names, else most of its words."""
    stems = [term.spellings[0][:_STEM] for term in terms.of_query(query)]
    wanted = [query, *([name] if any(stem in name.lower() for stem in stems) else [])]
    for pattern in map(words.whole, wanted):
        for at, line in enumerate(lines):
            if pattern.search(line):
                return at
    return max(range(len(lines)), key=lambda at: sum(stem in lines[at].lower() for stem in stems))
