"""Adding and dropping lines and comma-separated items. Each drop exactly undoes its add."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

Span = tuple[int, int]

_SPACES = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def match_end(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Where a match at `at` ends; `at` itself if there is none."""
    match = pattern.match(text, at)
    return match.end() if match else at


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    return match_end(_REST_OF_LINE, text, at)


def indent_at(text: str, at: int) -> str:
    start = line_start(text, at)
    return text[start : match_end(_SPACES, text, start)]


def starts_line(text: str, at: int) -> bool:
    return not text[line_start(text, at) : at].strip()


def previous_line_end(text: str, at: int) -> int:
    """Where the line break before the line of `at` begins."""
    start = line_start(text, at)
    return max(0, start - (2 if text.endswith("\r\n", 0, start) else 1))


def splice(text: str, start: int, end: int, new: str) -> str:
    return "".join((text[:start], new, text[end:]))


def cut(text: str, *spans: Span) -> str:
    kept, at = [], 0
    for start, end in sorted(spans):
        kept.append(text[at:start])
        at = max(at, end)
    return "".join([*kept, text[at:]])


def add_lines(text: str, after: int, lines: list[str], newline: str) -> str:
    """Insert after the line that ends at `after`, or at the very top if that is 0."""
    block = newline.join(lines)
    return splice(text, after, after, newline + block if after else block + newline)


def whole_lines(text: str, start: int, end: int) -> Span:
    """The lines that a span touches, with one line break."""
    end = line_end(text, end)
    if line_start(text, start):
        return previous_line_end(text, start), end
    return 0, text.find("\n", end) + 1 or end


class Item(NamedTuple):
    start: int
    end: int
    comma: int | None  # The one that follows it.


@dataclass(frozen=True)
class Brackets:
    """Items between `{}` or `[]`, as all three formats have them."""

    text: str
    inside: Span
    items: list[Item]
    comment: str  # A pattern.

    def add(self, render: Callable[[str | None], str], newline: str, step: str, gap: str) -> str:
        """Add a last item. `render` gets its indentation, or None if it shares a line.

        Empty brackets are spread over lines if there is a `step` to indent by. `gap` is what
        follows a comma within a line.
        """
        if not self.items:
            return self._add_first(render, newline, step)
        text, last = self.text, self.items[-1]
        if not starts_line(text, last.start):
            return splice(text, last.end, last.end, f",{gap}{render(None)}")
        indent = indent_at(text, last.start)
        line = newline + indent + render(indent)
        end = last.end if last.comma is None else last.comma + 1
        at = self._after_comments(end) or end
        if last.comma is None:
            return splice(text, end, at, f",{text[end:at]}{line}")
        return splice(text, at, at, f"{line},")

    def _add_first(self, render: Callable[[str | None], str], newline: str, step: str) -> str:
        text, (start, end) = self.text, self.inside
        inside, outer = text[start:end], indent_at(text, start)
        if "\n" not in inside and (inside or not step):
            spaces = text[start : match_end(_SPACES, text, start)]
            return splice(text, start, start, spaces + render(None))
        indent = outer + (step or "  ")
        line = newline + indent + render(indent)
        if not inside.strip():
            # The second break tells `drop` whether the brackets were on one line.
            return splice(text, start, start, line + newline + ("" if inside else outer))
        at = self._after_comments(start + len(inside.rstrip())) or start
        return splice(text, at, at, line)

    def drop(self, index: int) -> str:
        """Delete an item and one comma, and its line if nothing else is on it."""
        text, (start, end, comma) = self.text, self.items[index]
        earlier = self.items[index - 1].comma if index else None
        lead = self.inside[0] if earlier is None else earlier + 1
        adjacent = not text[lead:start].strip()
        is_last = index == len(self.items) - 1
        if starts_line(text, start):
            after = comma + 1 if comma is not None and not text[end:comma].strip(" \t") else end
            if not text[after : line_end(text, after)].strip():
                start, end = whole_lines(text, start, after)
            elif is_last and adjacent and not self._after_comments(after):
                start = lead
            else:
                end = match_end(_SPACES, text, after)
        elif adjacent and (earlier is not None or is_last):
            start, comma = lead, comma if earlier is None else earlier
        elif comma is not None and not text[end:comma].strip():
            end = match_end(_SPACES, text, comma + 1)
        comma = earlier if comma is None else comma
        spans = [(start, end)] if comma is None else [(start, end), (comma, comma + 1)]
        first, close = self.inside
        if len(self.items) == 1 and start == first and starts_line(text, self.items[0].start):
            rest = re.fullmatch(r"(\r?\n)(\s*)", text[end:close])
            if rest:
                spans.append((end, close if "\n" not in rest[2] else end + len(rest[1])))
        return cut(text, *spans)

    def _after_comments(self, at: int) -> int | None:
        """The end of the line, if only comments come before it."""
        rest = re.compile(rf"(?:[ \t]++|{self.comment})*+(?=\r?\n)").match(self.text, at)
        return rest.end() if rest else None
