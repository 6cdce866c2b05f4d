"""Searching one file of any size, a block at a time."""

import io
import json
import re
import stat
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TextIO

from kemory import reading
from kemory.audit.report import Leak, Scan, Unchecked, shown
from kemory.redaction import kinds
from kemory.redaction.kinds import Secret

BLOCK = 1 << 18  # Characters.
_OVERLAP = 1 << 13  # Read on either side of a block, so that no secret is cut from its name.
_LONGEST_LINE = 1 << 22
_SNIFFED = 4096
_JSON = (".json", ".jsonl", ".ndjson", ".ipynb", ".har")
_CODE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|cs|[ch](pp|xx)?|cc|swift|dart|lua|exs?|map)"
)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_LONGEST_VALUE = 200
_DEEPEST = 3


def scan_file(scan: Scan, file: Path, source: str, name: str, most_bytes: int = 0) -> list[Leak]:
    """The file's secrets. If it is not read to its end, `scan` is told why."""
    leaks: dict[Leak, None] = {}
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            scan.left_out.append(Unchecked(shown(name), "not a plain file"))
            return []
        with file.open("rb") as raw:
            stream = io.TextIOWrapper(raw, reading.encoding(raw.peek()), "replace")
            # Elsewhere all is text, although a crash can leave zeros in a transcript.
            is_binary = source == "repository" and "\0" in stream.read(_SNIFFED)
            stream.seek(0)
            if is_binary:
                scan.left_out.append(Unchecked(shown(name), "binary"))
            elif most_bytes and status.st_size > most_bytes:
                reason = f"over {most_bytes >> 20} MB: raise --max-size"
                scan.unchecked.append(Unchecked(shown(name), reason))
            else:
                is_backup = source == "config" and file.suffix == ".bak"  # As in cart.py/1.bak.
                suffix = (file.parent if is_backup else file).suffix.lower()
                is_code = bool(_CODE.fullmatch(suffix))
                found = _in_json(stream) if suffix in _JSON else _in_text(stream, is_code)
                label = ""
                for line, secret in found:
                    label = label or shown(name)
                    leaks[Leak(source, label, line, secret.kind, secret.confidence)] = None
    except OSError as error:
        scan.unchecked.append(Unchecked(shown(name), error.strerror or "unreadable"))
    return list(leaks)


def _in_text(stream: TextIO, is_code: bool) -> Iterator[tuple[int, Secret]]:
    before, lines_before, block = "", 0, stream.read(BLOCK)
    while block:
        following = stream.read(BLOCK)
        window = before + block + following[:_OVERLAP]
        for line, secret in kinds.with_lines(window, is_code=is_code):
            if 0 <= secret.start - len(before) < len(block):
                yield lines_before + line, secret
        lines_before += before.count("\n") + block[:-_OVERLAP].count("\n")
        before, block = block[-_OVERLAP:], following


def _in_json(stream: TextIO) -> Iterator[tuple[int, Secret]]:
    for batch in _batches(stream):
        texts = [_unescaped(line) for _, line in batch]
        ends = list(accumulate(map(len, texts)))
        for secret in kinds.described("".join(texts)):
            yield batch[bisect_right(ends, secret.start)][0], secret


def _batches(stream: TextIO) -> Iterator[list[tuple[int, str]]]:
    """Numbered lines. Each batch repeats the end of the last, and a huge line comes in pieces."""
    batch: list[tuple[int, str]] = []
    number, size, cut = 1, 0, ""
    while piece := stream.readline(_LONGEST_LINE):
        batch.append((number, cut + piece))
        number += piece.endswith("\n")
        cut = "" if piece.endswith("\n") else piece[-_OVERLAP:]
        size += len(piece)
        if size >= BLOCK:
            yield batch
            batch, size = [last for last in batch[-2:] if len(last[1]) < _LONGEST_VALUE], 0
    yield batch


def _unescaped(line: str, depth: int = 0) -> str:
    """The line, then each text in it as it was typed. A tool's arguments are JSON within JSON."""
    texts = []

    def lift(match: re.Match[str]) -> str:
        quoted = match[0]
        if not any(map(quoted.__contains__, "\\ =")):
            return quoted
        try:
            typed: str = json.loads(quoted, strict=False)
        except ValueError:
            return quoted
        is_json = depth < _DEEPEST and typed.startswith(('{"', '["', '[{"'))
        texts.append(_unescaped(typed, depth + 1) if is_json else typed)
        is_prose = len(quoted) > _LONGEST_VALUE and (" " in typed or "\n" in typed)
        return '""' if is_prose else quoted  # A short one may be the value of a telling name.

    # The added quote ends a string that was cut, which keeps the search linear.
    skeleton = _STRING.sub(lift, line.rstrip("\n\\") + '"').removesuffix('"')
    return "\n".join([skeleton, *texts, ""])
