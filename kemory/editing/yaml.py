"""YAML. ruamel.yaml reads the data, and its parser's events give the spans."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from kemory.editing.base import (
    ABSENT,
    MAX_DEPTH,
    TOO_DEEP,
    Document,
    KeyPath,
    changed,
    dotted,
)
from kemory.editing.spans import (
    Brackets,
    Item,
    add_lines,
    cut,
    line_end,
    line_start,
    match_end,
    splice,
    starts_line,
    whole_lines,
)

COMMENT = r"#[^\r\n]*+"
MAX_VALUES = 200_000  # With every alias written out.
_GAP = re.compile(rf"(?:\s++|{COMMENT})*+")
_PLAIN = re.compile(r"(?:--?)?[A-Za-z_/][\w./-]*", re.ASCII)
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}  # Those of 1.1 too.
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass
class Node:
    start: int
    end: int
    size: int = 1
    key: str | None = None  # A scalar's text.
    is_block_text: bool = False
    opening: int | None = None  # Just inside the bracket, in flow style.
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Entry:
    key: str | int | None
    start: int  # Of the key or the dash.
    lead: int  # Just after the colon or the dash.
    value: Node

    @property
    def end(self) -> int:
        return self.value.end


class YamlDocument(Document):
    """Its layout is the root node, or None if there is nothing but comments."""

    max_bytes = 2**18

    def _parse(self, text: str) -> tuple[Any, Node | None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                root = _Tree(text).root()
                data = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, TypeError, LookupError, AssertionError) as error:
            # Only the line: ruamel's own messages quote values, which may be secrets.
            mark = getattr(error, "problem_mark", None)
            at = mark.index if mark else getattr(error, "position", 0)
            line = text.count("\n", 0, at) + 1
            repeats = "duplicate key" in str(getattr(error, "problem", ""))
            problem = "repeats a key" if repeats else "is not valid YAML"
            raise ValueError(f"line {line} {problem}") from error
        return {} if data is None else data, root

    def _parent(self, path: KeyPath) -> tuple[Node, Entry | None]:
        """The node that holds the last key of `path`, and that key's entry if it has one."""
        node: Node = self._layout
        for depth, key in enumerate(path, 1):
            entry = next((entry for entry in node.entries if entry.key == key), None)
            if depth < len(path):
                if not entry or not (entry.value.entries or entry.value.opening):
                    raise ValueError(f"{dotted(path[:depth])} is shared through an alias")
                node = entry.value
        return node, entry

    def _brackets(self, node: Node, opening: int) -> Brackets:
        items = []
        for entry in node.entries:
            after = match_end(_GAP, self._text, entry.end)
            items.append(Item(entry.start, entry.end, after if self._text[after] == "," else None))
        return Brackets(self._text, (opening, node.end - 1), items, COMMENT)

    def _add(self, path: KeyPath, value: Any) -> str:
        text, key, root = self._text, path[-1], self._layout
        if not root or not (root.entries or root.opening):
            lines = self._block({key: value}, 0)
            if root and root.end > root.start:  # A bare `null`.
                return splice(text, root.start, root.end, self._newline.join(lines))
            after = line_end(text, len(text.rstrip())) if text.strip() else 0
            return add_lines(text, after, lines, self._newline)
        node, _ = self._parent(path)
        if node.opening:
            new = _flow(value) if isinstance(key, int) else _flow({key: value})[1:-1]
            return self._brackets(node, node.opening).add(lambda _: new, self._newline, "", " ")
        column = self._column(node.entries[0].start)
        lines = self._block([value] if isinstance(key, int) else {key: value}, column)
        last = node.entries[-1]
        if _ends_in_block_text(last.value) and isinstance(key, str):
            # The line breaks after such text can be part of it, so go in front.
            new = self._newline.join([*lines, " " * column])[column:]
            return splice(text, last.start, last.start, new)
        return add_lines(text, line_end(text, last.end), lines, self._newline)

    def _replace(self, path: KeyPath, value: Any) -> str:
        text = self._text
        node, entry = self._parent(path)
        if not entry:  # Inherited through `<<`.
            return self._add(path, value)
        old = entry.value
        is_block = bool(old.entries) and not old.opening
        fills_null = self.get(path) is None and not node.opening
        if (is_block or fills_null) and isinstance(value, dict | list) and value:
            if is_block and isinstance(value, type(self.get(path))):
                start = old.entries[0].start
                new = self._newline.join(self._block(value, self._column(start))).lstrip()
                return splice(text, start, old.end, new)
            lines = self._block(value, self._column(entry.start) + self._step())
            text = cut(text, (entry.lead, old.end))
            return add_lines(text, line_end(text, entry.lead), lines, self._newline)
        if is_block or old.start == old.end:
            return splice(text, entry.lead, old.end, f" {_flow(value)}")
        return splice(text, old.start, old.end, _flow(value))

    def _delete(self, path: KeyPath) -> str:
        text = self._text
        node, entry = self._parent(path)
        if not entry:
            raise ValueError(f"{dotted(path)} is shared through an alias")
        index = node.entries.index(entry)
        if node.opening:
            return self._brackets(node, node.opening).drop(index)
        following = node.entries[index + 1 : index + 2]
        if starts_line(text, entry.start):
            return cut(text, whole_lines(text, entry.start, entry.end))
        # It shares its line with a dash, which stays.
        end = following[0].start if following else entry.end
        has_comment = "#" in text[entry.end : end]
        return cut(text, (entry.start, entry.end if has_comment else end))

    def _without(self, path: KeyPath) -> Iterator[Any]:
        yield changed(self._data, path, ABSENT)
        if len(path) > 1 and len(self.get(path[:-1])) == 1:
            yield changed(self._data, path[:-1], None)
        if any(entry.key == "<<" for entry in self._parent(path)[0].entries):
            inherited = YamlDocument(self.path, self._delete(path).encode()).get(path)
            yield changed(self._data, path, inherited)

    def _column(self, at: int) -> int:
        return at - line_start(self._text, at)

    def _step(self, lists: bool = False) -> int:
        """How far this file indents a map, or a list, below its key."""
        nodes = [self._layout] if self._layout else []
        for node in nodes:
            for entry in node.entries:
                inner = entry.value
                if inner.entries and not inner.opening:
                    first = inner.entries[0]
                    if isinstance(entry.key, str) and isinstance(first.key, int) == lists:
                        return self._column(first.start) - self._column(entry.start)
                    nodes.append(inner)
        return self._step() if lists else 2

    def _block(self, value: dict[Any, Any] | list[Any], column: int) -> list[str]:
        lines = []
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            lead = " " * column + (f"{_flow(key)}:" if isinstance(value, dict) else "-")
            if not (isinstance(item, dict | list) and item):
                lines.append(f"{lead} {_flow(item)}")
            elif isinstance(value, dict):
                lines += lead, *self._block(item, column + self._step(isinstance(item, list)))
            else:
                first, *rest = self._block(item, column + 2)
                lines += f"{lead} {first.lstrip()}", *rest
        return lines


class _Tree:
    """Builds nodes from events, which unlike ruamel's own nodes say where each alias stands."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events = YAML(typ="safe", pure=True).parse(text)
        self._sizes: dict[str, int] = {}

    def root(self) -> Node | None:
        starts = (event for event in self._events if isinstance(event, events.NodeEvent))
        first = next(starts, None)
        return self._node(first, 0) if first else None

    def _node(self, event: Any, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        node = Node(event.start_mark.index, event.end_mark.index)
        if isinstance(event, events.AliasEvent):
            node.size = self._sizes.get(event.anchor or "", 1)
            return node
        self._sizes[event.anchor] = MAX_VALUES  # Until it ends: an alias within it is endless.
        if isinstance(event, events.ScalarEvent):
            node.key, node.is_block_text = event.value, event.style in ("|", ">")
            node.end = node.start + len(self._text[node.start : node.end].rstrip())
        else:
            self._fill(node, event, depth)
        self._sizes[event.anchor] = node.size
        return node

    def _fill(self, node: Node, opener: Any, depth: int) -> None:
        text, is_map = self._text, isinstance(opener, events.MappingStartEvent)
        if opener.flow_style:
            node.opening = node.end
        at = node.end
        if not is_map and text[at - 1] == "-":  # An unindented list's opener holds its first dash.
            at -= 1
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            value = self._node(event, depth + 1)
            key: str | int | None = len(node.entries)
            start = lead = value.start
            if is_map:
                key, colon = value.key, match_end(_GAP, text, value.end)
                lead = colon + 1 if text.startswith(":", colon) else value.end
                node.size += value.size
                value = self._node(next(self._events), depth + 1)
            elif not node.opening:
                start = match_end(_GAP, text, at)
                lead = start + 1
            if value.start == value.end:
                value.start = value.end = lead
            node.entries.append(Entry(key, start, lead, value))
            node.size += value.size
            at = value.end
            if node.size > MAX_VALUES:
                raise ValueError(f"its aliases expand to more than {MAX_VALUES} values")
        node.end = event.end_mark.index if node.opening else at


def _ends_in_block_text(node: Node) -> bool:
    return _ends_in_block_text(node.entries[-1].value) if node.entries else node.is_block_text


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
