"""JSON, with the comments and trailing commas that editors allow.

Those two are blanked out with spaces, which keeps every position and lets the C decoder read the
values. Only the containers on an edited path are walked here.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from kemory.editing.base import Document, KeyPath, dotted
from kemory.editing.spans import (
    Brackets,
    Item,
    add_lines,
    indent_at,
    line_end,
    match_end,
    splice,
    starts_line,
)

COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_COMMENT = re.compile(rf'(?:[^"/]++|{_STRING})*+({COMMENT})')
_UP_TO_TRAILING_COMMA = re.compile(
    rf'(?:[\[{{]\s*+,?|[^",\[{{]++|{_STRING}|,(?!\s*+[\]}}]))*+(,)', re.ASCII
)
_SPACE = re.compile(r"[ \t\r\n]*")
_LARGE = 10_000  # Characters. A container this long is decoded once, not again after each edit.


class Member(NamedTuple):
    key: str | int
    value: Any
    value_start: int
    item: Item


class JsoncDocument(Document):
    """Its layout is the text as strict JSON."""

    def __init__(self, path: Path, raw: bytes) -> None:
        self._decoder = json.JSONDecoder(parse_constant=_not_json)
        self._decoded: dict[str | int, tuple[str, Any]] = {}
        super().__init__(path, raw)

    def _parse(self, text: str) -> tuple[Any, str]:
        try:
            return self._read(text), text
        except json.JSONDecodeError:
            strict = _blank(_UP_TO_TRAILING_COMMA, _blank(_UP_TO_COMMENT, text))
        try:
            return self._read(strict), strict
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
            raise ValueError(f"line {error.lineno} is not valid JSON ({problem})") from error

    def _read(self, strict: str) -> Any:
        start = _skip(strict, 0)
        if not strict.startswith("{", start):
            return {} if start == len(strict) else self._decoder.decode(strict)
        members, close = self._members(strict, start)
        if (extra := _skip(strict, close + 1)) < len(strict):
            raise json.JSONDecodeError("Extra data", strict, extra)
        return {member.key: member.value for member in members}

    def _members(self, strict: str, opening: int) -> tuple[list[Member], int]:
        """A container's members, and where it closes."""
        closer = "}" if strict[opening] == "{" else "]"
        members: list[Member] = []
        at = _skip(strict, opening + 1)
        if strict.startswith(closer, at):
            return members, at
        while True:
            start = at
            key: str | int = len(members)
            if closer == "}":
                _expect('"', strict, at)
                key, at = self._decoder.raw_decode(strict, at)
                at = _skip(strict, _expect(":", strict, _skip(strict, at)))
            value, end = self._value(strict, at, key)
            after = _skip(strict, end)
            is_last = strict.startswith(closer, after)
            members.append(Member(key, value, at, Item(start, end, None if is_last else after)))
            if is_last:
                return members, after
            at = _skip(strict, _expect(",", strict, after))

    def _value(self, strict: str, at: int, key: str | int) -> tuple[Any, int]:
        source, value = self._decoded.get(key, ("", None))
        if source and strict.startswith(source, at):
            return value, at + len(source)
        value, end = self._decoder.raw_decode(strict, at)
        if end - at > _LARGE and isinstance(value, dict | list):
            self._decoded[key] = strict[at:end], value
        return value, end

    def _container(self, path: KeyPath) -> tuple[Brackets, list[Member]]:
        """The container that holds, or will hold, the last key of `path`."""
        strict = self._layout
        opening = _skip(strict, 0)
        for depth, key in enumerate(path, 1):
            members, close = self._members(strict, opening)
            found = [member for member in members if member.key == key]
            if len(found) > 1:
                line = strict.count("\n", 0, found[1].item.start) + 1
                raise ValueError(f"line {line} repeats the key {dotted(path[:depth])}")
            if depth < len(path):
                opening = found[0].value_start
        items = [member.item for member in members]
        if items:
            tail = re.compile(rf"(?:\s++|{COMMENT})*+,").match(self._text, items[-1].end)
            items[-1] = items[-1]._replace(comma=tail.end() - 1 if tail else None)
        return Brackets(self._text, (opening + 1, close), items, COMMENT), members

    def _add(self, path: KeyPath, value: Any) -> str:
        text, key = self._text, path[-1]
        if _skip(self._layout, 0) == len(text):
            after = line_end(text, len(text.rstrip())) if text.strip() else 0
            return add_lines(text, after, [self._render({key: value}, "")], self._newline)
        step, gap = self._style()
        label = f"{self._render(key, None)}:{gap}" if isinstance(key, str) else ""
        brackets, _ = self._container(path)
        return brackets.add(lambda at: label + self._render(value, at), self._newline, step, gap)

    def _replace(self, path: KeyPath, value: Any) -> str:
        _, members = self._container(path)
        _, old, start, item = next(member for member in members if member.key == path[-1])
        spread = starts_line(self._text, item.start) and (
            not old or "\n" in self._text[start : item.end]
        )
        indent = indent_at(self._text, item.start) if spread else None
        return splice(self._text, start, item.end, self._render(value, indent))

    def _delete(self, path: KeyPath) -> str:
        brackets, members = self._container(path)
        return brackets.drop([member.key for member in members].index(path[-1]))

    def _style(self) -> tuple[str, str]:
        """The file's step of indentation (none if it is on one line), and its gap after `:`."""
        if not self._data:
            return "  ", " "
        first = _skip(self._layout, _skip(self._layout, 0) + 1)
        colon = _skip(self._layout, self._decoder.raw_decode(self._layout, first)[1])
        step = indent_at(self._text, first) if starts_line(self._layout, first) else ""
        return step, " " if self._text[colon + 1].isspace() else ""

    def _render(self, value: Any, indent: str | None) -> str:
        step, gap = self._style()
        if indent is None:
            return json.dumps(value, ensure_ascii=False, separators=(f",{gap}", f":{gap}"))
        lines = json.dumps(value, ensure_ascii=False, indent=step, separators=(",", f":{gap}"))
        return lines.replace("\n", self._newline + indent)


def _skip(strict: str, at: int) -> int:
    return match_end(_SPACE, strict, at)


def _expect(mark: str, strict: str, at: int) -> int:
    if not strict.startswith(mark, at):
        raise json.JSONDecodeError(f"Expecting '{mark}'", strict, at)
    return at + 1


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not valid JSON")


def _blank(up_to: re.Pattern[str], text: str) -> str:
    """Spaces in place of each group that `up_to` reaches. The first miss ends the search."""
    parts: list[str] = []
    at = 0
    while match := up_to.match(text, at):
        blanked = "\n".join(" " * len(line) for line in match[1].split("\n"))
        parts += text[at : match.start(1)], blanked
        at = match.end()
    return "".join([*parts, text[at:]])
