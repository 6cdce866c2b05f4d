"""Reading a file's rows one at a time, each with the place to name if it is bad."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, repeat, tee
from operator import itemgetter
from typing import Any

import ijson

from kemory.errors import UsageError

Rows = Iterator[tuple[str, Any]]

_JSON = (".json", ".jsonl", ".ndjson")
_MARKDOWN = (".md", ".markdown", ".mdc", ".txt")
_LISTS = ("memories", "items")  # Of the community server's export, and of `ls --json`.
_STARTS_AS_JSON = re.compile(r'\s*(\{|\[\s*([{\]"]|$))')
_PIECE = 1 << 20  # The parser reads a long string from its start again for each piece.
_LOOKAHEAD = 10_000
MAX_ROW_CHARACTERS = 16_000_000
MAX_DEPTH = 100
_DEPTH_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def open_text(file: io.BufferedReader, suffix: str) -> tuple[Iterator[str], bool]:
    """The file's lines, a long one in pieces, and whether they are JSON rather than Markdown."""
    lines = _lines(io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])))
    start = ""
    while len(start.strip()) < 2 and len(start) < _LOOKAHEAD and (line := next(lines, "")):
        start += line
    if not start.strip() and len(start) < _LOOKAHEAD:
        raise UsageError("It is empty.")
    suffix = suffix.lower()
    is_json = suffix in _JSON or (suffix not in _MARKDOWN and bool(_STARTS_AS_JSON.match(start)))
    if not is_json and suffix and suffix not in _MARKDOWN:
        raise UsageError("It is not JSON or JSON Lines. If it is Markdown, give it the ending .md.")
    return chain(io.StringIO(start), lines), is_json


def json_rows(lines: Iterator[str]) -> Rows:
    """Of an array, of an object that holds one, or of JSON Lines."""
    ahead, lines = tee(lines)
    prefix = _prefix_of_rows(ahead)
    del ahead  # Or the whole file would be kept for it.
    found = ijson.sendable_list()
    parser = ijson.items_coro(found, prefix, multiple_values=not prefix)
    for number, (line, row) in enumerate(_parsed(lines, parser, found, are_rows=True), 1):
        yield f"Row {number:,} (line {line:,})", row


def _prefix_of_rows(lines: Iterable[str]) -> str:
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events, multiple_values=True)
    for _, (prefix, event, _value) in _parsed(lines, parser, events):
        if event == "start_array" and prefix in ("", *_LISTS):
            return f"{prefix}.item".lstrip(".")
        if prefix == "content" or (prefix, event) == ("", "end_map"):
            break
    return ""


def _parsed(
    lines: Iterable[str], parser: Any, found: list[Any], *, are_rows: bool = False
) -> Iterator[tuple[int, Any]]:
    """What the parser finds, with the line where it ends."""
    number, line, unfinished, gauge = 0, "\n", 0, _DepthGauge()
    try:
        for piece in lines:
            starts_a_line, line = line.endswith("\n"), piece
            number += starts_a_line
            if starts_a_line and piece == "\n":
                continue
            if gauge.deepest_in(piece) > MAX_DEPTH:
                raise UsageError(f"Line {number:,} is nested more than {MAX_DEPTH} deep.")
            parser.send(piece.encode())
            unfinished = 0 if found and are_rows else unfinished + len(piece)
            if unfinished > MAX_ROW_CHARACTERS:
                raise UsageError(
                    f"The row at line {number:,} has more than {MAX_ROW_CHARACTERS:,} characters."
                )
            yield from ((number, item) for item in found)
            found.clear()
        parser.close()
        yield from ((number, item) for item in found)
    except (ijson.JSONError, ValueError) as error:
        # Only the first line: the rest quotes the file, which may hold a secret.
        said = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        cause = str(said).partition("\n")[0].rpartition("error: ")[2].rstrip(".")
        cause = cause.replace("premature EOF", "the file ends too soon")
        raise UsageError(f"Line {number:,} is not valid JSON: {cause}.") from None
    finally:
        _abandon(parser)
        _abandon(gauge.parser)


class _DepthGauge:
    """Goes ahead of ijson's other parsers, whose memory grows with the square of the depth."""

    def __init__(self) -> None:
        self._events, self._depth = ijson.sendable_list(), 0
        self.parser = ijson.basic_parse_coro(self._events, multiple_values=True)

    def deepest_in(self, piece: str) -> int:
        self.parser.send(piece.encode())
        steps = map(_DEPTH_STEPS.get, map(itemgetter(0), self._events), repeat(0))
        depths: list[int] = list(accumulate(steps, initial=self._depth))
        self._events.clear()
        self._depth = depths[-1]
        return max(depths)


def _abandon(parser: Any) -> None:
    try:
        parser.close()
    except ijson.JSONError, ValueError:
        return  # It was left in the middle of a value.


def _lines(file: io.TextIOWrapper) -> Iterator[str]:
    try:
        while line := file.readline(_PIECE):
            if "\0" in line:
                raise UnicodeError
            yield line
    except UnicodeError:
        raise UsageError("It is not UTF-8 text. Save it as UTF-8.") from None
