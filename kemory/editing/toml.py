"""TOML. tomli reads the data; the scanner here only finds the spans in text known to be valid."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import tomli

from kemory.editing.base import ABSENT, MAX_DEPTH, TOO_DEEP, Document, KeyPath, changed, dotted
from kemory.editing.spans import (
    Brackets,
    Item,
    add_lines,
    cut,
    indent_at,
    line_end,
    line_start,
    match_end,
    previous_line_end,
    splice,
    whole_lines,
)

COMMENT = r"#[^\r\n]*+"
_BARE = r"[A-Za-z0-9_-]++"
_STRING = r""""(?:[^"\\]++|\\.)*+"|'[^']*+'"""
_KEY_PART = re.compile(rf"[ \t]*+({_BARE}|{_STRING})[ \t]*+(\.?)")
_SCALAR = re.compile(
    rf'''"""(?:[^"\\]++|\\.|"(?!""))*+"{{3,5}}|'{{3}}.*?'{{3,5}}|{_STRING}'''
    r"|[^\s,\]}#]++(?: \d\d:[^\s,\]}#]++)?",
    re.DOTALL,
)
_GAP = re.compile(rf"(?:\s++|{COMMENT})*+")
# Comment lines that a blank line or the end of the file parts from whatever follows.
_CLOSING_COMMENTS = re.compile(rf"(?:(?:\A|\r?\n)[ \t]*+{COMMENT})++(?=\r?\n[ \t]*\r?\n|\s*\Z)")


class Value(NamedTuple):
    """A key with its value, or an item of an inline array."""

    path: KeyPath
    item: Item
    start: int
    children: list[Value]


@dataclass
class Section:
    """A header and the keys below it. The first one, at the top, has no header."""

    path: KeyPath
    start: int
    header_end: int
    values: list[Value] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.values[-1].item.end if self.values else self.header_end


class TomlDocument(Document):
    """Its layout is the list of sections."""

    max_bytes = 4 * 2**20

    def _parse(self, text: str) -> tuple[Any, list[Section]]:
        try:
            return tomli.loads(text), list(_sections(text))
        except tomli.TOMLDecodeError as error:
            raise ValueError(f"line {error.lineno} is not valid TOML ({error.msg})") from error

    def _values(self, path: KeyPath) -> tuple[Value | None, list[Value]]:
        """The innermost inline container around `path`, if any, and the values at that level."""
        holder, values = None, [value for section in self._layout for value in section.values]
        while inner := next((v for v in values if _within(path[:-1], v.path)), None):
            holder, values = inner, inner.children
        return holder, values

    def _brackets(self, holder: Value) -> Brackets:
        inside = holder.start + 1, holder.item.end - 1
        return Brackets(self._text, inside, [child.item for child in holder.children], COMMENT)

    def _add(self, path: KeyPath, value: Any) -> str:
        text, parent = self._text, path[:-1]
        holder, _ = self._values(path)
        if holder:
            is_item = isinstance(path[-1], int)
            new = _inline(value) if is_item else _pair(path[len(holder.path) :], value)
            return self._brackets(holder).add(lambda _: new, self._newline, "", " ")
        if isinstance(path[-1], int):
            if not isinstance(value, dict):
                raise ValueError(f"{dotted(parent)} is a list of tables")
            return self._add_sections(parent, _table(path, value))
        section = max(
            (section for section in self._layout if _within(parent, section.path)),
            key=lambda section: len(section.path),
        )
        siblings = [value for value in section.values if _within(value.path, parent)]
        has_header = section.path == parent
        if (has_header or not siblings) and (isinstance(value, dict) or _are_tables(value)):
            return self._add_sections(parent, _tables(path, value))
        line = _pair(path[len(section.path) :], value)
        if siblings:
            last = siblings[-1].item
            line = indent_at(text, last.start) + line
            return add_lines(text, line_end(text, last.end), [line], self._newline)
        if not has_header:
            return self._add_sections(parent, _table(parent, {path[-1]: value}))
        after = line_end(text, section.end) if parent else match_end(_CLOSING_COMMENTS, text, 0)
        return add_lines(text, after, [line], self._newline)

    def _add_sections(self, parent: KeyPath, lines: list[str]) -> str:
        """Put sections after the last one of `parent`. `lines` starts with a blank one."""
        text = self._text
        if not text.strip():
            return add_lines(text, 0, lines[1:], self._newline)
        last = [section for section in self._layout if _within(section.path, parent)][-1]
        end = line_end(text, last.end if parent else len(text.rstrip()))
        return add_lines(text, match_end(_CLOSING_COMMENTS, text, end), lines, self._newline)

    def _replace(self, path: KeyPath, value: Any) -> str:
        for old in self._values(path)[1]:
            if old.path == path:
                return splice(self._text, old.start, old.item.end, _inline(value))
        # Headers and dotted keys have no one span to replace.
        if isinstance(path[-1], int):
            raise ValueError(f"{dotted(path[:-1])} is a list of tables")
        draft = TomlDocument(self.path, self._delete(path).encode())
        draft.set(path, value)
        return draft._text

    def _delete(self, path: KeyPath) -> str:
        text = self._text
        holder, values = self._values(path)
        if holder:
            doomed = [index for index, value in enumerate(values) if _within(value.path, path)]
            text = self._brackets(holder).drop(doomed[-1])
            if len(doomed) > 1:
                return TomlDocument(self.path, text.encode())._delete(path)
            return text
        spans = [(v.item.start, v.item.end) for v in values if _within(v.path, path)]
        for section in self._layout[1:]:
            if _within(section.path, path) or self._only_serves(section, path):
                above = previous_line_end(text, section.start)
                is_blank = not text[line_start(text, above) : above].strip()
                spans.append((above if is_blank else section.start, section.header_end))
        joined: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if joined and not text[line_end(text, joined[-1][1]) : start].strip():
                start = joined.pop()[0]
            joined.append((start, end))
        return cut(text, *(whole_lines(text, start, end) for start, end in joined))

    def _only_serves(self, section: Section, path: KeyPath) -> bool:
        """Whether a header is there for `path` alone, as earlier headers imply its table."""
        return [value.path for value in section.values] == [path] and any(
            other.start < section.start and _within(other.path, section.path)
            for other in self._layout
        )

    def _without(self, path: KeyPath) -> Iterator[Any]:
        while path:
            yield changed(self._data, path, ABSENT)
            path = path[:-1] if len(self.get(path[:-1])) == 1 else ()


def _within(path: KeyPath, outer: KeyPath) -> bool:
    return path[: len(outer)] == outer


def _sections(text: str) -> Iterator[Section]:
    section = Section((), 0, 0)
    lengths: dict[KeyPath, int] = {}  # Of the arrays of tables so far.
    at = 0
    while (at := match_end(_GAP, text, at)) < len(text):
        if text[at] == "[":
            yield section
            marks = 2 if text.startswith("[[", at) else 1
            keys, end = _keys(text, at + marks)
            path: KeyPath = ()
            for key in keys:
                path = (*path, lengths[path] - 1, key) if path in lengths else (*path, key)
            if marks == 2:
                lengths[path] = lengths.get(path, 0) + 1
                path = (*path, lengths[path] - 1)
            section = Section(path, at, end + marks)
        else:
            section.values.append(_value(text, at, section.path, keyed=True))
        at = section.end
    yield section


def _keys(text: str, at: int) -> tuple[list[str], int]:
    keys = []
    while part := _KEY_PART.match(text, at):
        keys.append(_unquoted(part[1]) if part[1][0] in "\"'" else part[1])
        at = part.end()
        if not part[2]:
            break
    return keys, at


@cache
def _unquoted(key: str) -> str:
    return str(tomli.loads(f"key = {key}")["key"])


def _value(text: str, at: int, path: KeyPath, keyed: bool) -> Value:
    start = at
    if keyed:
        keys, equals = _keys(text, at)
        path, start = (*path, *keys), match_end(_GAP, text, equals + 1)
    if len(path) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    children: list[Value] = []
    if text[start] in "[{":
        end, is_table = start + 1, text[start] == "{"
        while text[end := match_end(_GAP, text, end)] not in "]}":
            child = _value(text, end, path if is_table else (*path, len(children)), is_table)
            children.append(child)
            end = child.item.end if child.item.comma is None else child.item.comma + 1
        end += 1
    else:
        end = match_end(_SCALAR, text, start)
    after = match_end(_GAP, text, end)
    return Value(
        path, Item(at, end, after if text.startswith(",", after) else None), start, children
    )


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _tables(path: KeyPath, value: Any) -> list[str]:
    """Sections for a map or a list of maps. A map of nothing but those needs no header."""
    if isinstance(value, list):
        return [line for item in value for line in _table((*path, 0), item)]
    if value and all(isinstance(item, dict) or _are_tables(item) for item in value.values()):
        return [line for key, item in value.items() for line in _tables((*path, key), item)]
    return _table(path, value)


def _table(path: KeyPath, table: dict[Any, Any]) -> list[str]:
    header = f"[[{_key(path)}]]" if isinstance(path[-1], int) else f"[{_key(path)}]"
    return ["", header, *(_pair((key,), value) for key, value in table.items())]


def _key(path: KeyPath) -> str:
    keys = (key for key in path if isinstance(key, str))
    return ".".join(key if re.fullmatch(_BARE, key) else _inline(key) for key in keys)


def _pair(path: KeyPath, value: Any) -> str:
    return f"{_key(path)} = {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(_pair((key,), item) for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    # TOML spells scalars as JSON does, except that it forbids a raw DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
