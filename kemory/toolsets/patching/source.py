"""A file as a model is shown it, and the model's edits carried back to the real bytes.

The model sees lines that end in LF, with secrets masked. A line that it leaves alone keeps its real
text, so neither a secret nor a line ending is ever written from what the model sent back.
"""

import codecs
import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from kemory.editing.diff import hunks
from kemory.errors import UsageError
from kemory.redaction import MARK, find_secrets

MAX_BYTES = 200_000
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")


class Line(NamedTuple):
    shown: str
    real: str

    @property
    def has_secret(self) -> bool:
        return self.shown != _with_lf(self.real)


class Source:
    def __init__(self, name: str, content: bytes) -> None:
        self._name = name
        self._bom = next((bom for bom in _BOMS if content.startswith(bom)), b"")
        self._encoding = _BOMS.get(self._bom, "utf-8")
        try:
            text = content[len(self._bom) :].decode(self._encoding)
        except UnicodeDecodeError:
            raise UsageError(f"{name} is not UTF-8 or UTF-16 text.") from None
        if "\0" in text:
            raise UsageError(f"{name} is a binary file.")
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        self.lines = _masked(text)

    @property
    def shown(self) -> str:
        return "".join(line.shown for line in self.lines)

    @property
    def content(self) -> bytes:
        return self._bom + "".join(line.real for line in self.lines).encode(self._encoding)

    def replace(self, old: str, new: str) -> None:
        """`old` must occur once in what is shown. In an empty file, it is empty."""
        shown, old, new = self.shown, _with_lf(old), _with_lf(new)
        start = shown.find(old)
        if start < 0 or shown.find(old, start + 1) >= 0:
            how_often = "is not" if start < 0 else "is more than once"
            raise UsageError(f"The text to replace {how_often} in {self._name}: {old[:80]!r}.")
        ends = list(accumulate(len(line.shown) for line in self.lines))
        first = min(bisect_right(ends, start), max(len(ends) - 1, 0))
        last = bisect_right(ends, start + len(old)) + 1  # With the next, which `new` may join.
        touched = self.lines[first:last]
        before = "".join(line.shown for line in touched)
        at = start - (ends[first - 1] if first else 0)
        wanted = _LINE.findall(before[:at] + new + before[at + len(old) :])
        self.lines[first:last] = self._merged(touched, wanted)

    def _merged(self, lines: list[Line], wanted: list[str]) -> list[Line]:
        merged: list[Line] = []
        at = 0
        for a0, a1, b0, b1 in hunks([line.shown for line in lines], wanted):
            removed, added = lines[a0:a1], wanted[b0:b1]
            literal_marks = sum(line.real.count(MARK) for line in removed)
            allowed = 0 if any(line.has_secret for line in removed) else literal_marks
            if "".join(added).count(MARK) > allowed:
                raise UsageError(
                    f"The edit would write {MARK} into {self._name}. A line with a hidden secret "
                    "can be kept or removed, but not changed, moved or copied."
                )
            merged += lines[at:a0] + [Line(one, one.replace("\n", self._newline)) for one in added]
            at = a1
        merged += lines[at:]
        secrets = {(line.shown, _with_lf(line.real)) for line in lines if MARK in line.shown}
        if len(dict(secrets)) < len(secrets) and any(MARK in line.shown for line in merged):
            raise UsageError(
                f"One edit of {self._name} spans secrets that look alike once hidden, so they "
                "could be mixed up. It must be split into smaller edits."
            )
        return merged


def _masked(text: str) -> list[Line]:
    """A secret of several lines, such as a private key, is shown within one."""
    pieces: list[Line] = []
    at = 0
    for start, end, _family in [*find_secrets(text), (len(text), len(text), "")]:
        pieces += [Line(_with_lf(part), part) for part in _LINE.findall(text[at:start])]
        pieces += [Line(MARK, text[start:end])] if end > start else []
        at = end
    lines: list[Line] = []
    for piece in pieces:
        if lines and not lines[-1].shown.endswith("\n"):
            lines[-1] = Line(lines[-1].shown + piece.shown, lines[-1].real + piece.real)
        else:
            lines.append(piece)
    return lines


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")
