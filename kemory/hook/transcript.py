"""Reading the part of a client's transcript (JSON Lines) that has not been read yet."""

import os
import zlib

from kemory import quick_json
from kemory.hook import prompts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from kemory.hook.prompts import Prompt
    from kemory.vault.interface import Json

STEP_BYTES = 2 << 20  # Progress is saved this often, so no backlog is too big for the deadline.
MAX_ROW_BYTES = 64 << 20
_FIRST_WINDOW_BYTES = 1 << 20
_FINGERPRINT_BYTES = 256
_WORTH_PARSING = (
    *(b'"user', b'"UserMessage"', b'"queued_command"', b'"agentStop"'),
    *(b'"USER_INPUT"', b'"$patch"', prompts.GEMINI_COMPACTED.encode()),
)


class Transcript:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.reached = 0
        self.size = os.fstat(file.fileno()).st_size
        self.was_compacted = False  # In the part that has been read.
        self.skipped: list[tuple[int, int]] = []  # The parts that `read` passes over.

    def is_subagents(self) -> bool:
        self._file.seek(0)
        header = self._file.readline(MAX_ROW_BYTES)
        return b'"subagent"' in header and prompts.is_subagent_header(parse_row(header) or {})

    def fingerprint(self, offset: int) -> int:
        """Changes if the client rewrote or shortened the file before `offset`."""
        start = max(0, offset - _FINGERPRINT_BYTES)
        self._file.seek(start)
        return zlib.crc32(self._file.read(offset - start))

    def read(self, start: int, length: int = STEP_BYTES) -> tuple[list[Prompt], int]:
        """The prompts in about `length` bytes from `start`, and where the next read begins."""
        rows = [row for row, end in self.rows(start, start + length) if self.is_wanted(end)]
        self.was_compacted |= any(map(prompts.is_gemini_compaction, rows))
        return prompts.in_rows(rows), self.reached

    def is_wanted(self, row_end: int) -> bool:
        return not any(start < row_end <= stop for start, stop in self.skipped)

    def rows(self, start: int, stop: float = float("inf")) -> Iterator[tuple[Json, int]]:
        """The rows that begin in this range and may hold a prompt, each with where it ends."""
        self.reached = self._file.seek(start)
        while self.reached < stop and (line := self._file.readline(MAX_ROW_BYTES)):
            is_cut_short = not line.endswith(b"\n") and len(line) < MAX_ROW_BYTES
            if is_cut_short and parse_row(line) is None:
                break  # The client is still writing it.
            self.reached += len(line)
            if _may_hold_a_prompt(line) and (row := parse_row(line)):
                yield row, self.reached

    def read_last(self, count: int) -> tuple[list[Prompt], int]:
        """The last prompts, reading back from the end no further than it takes."""
        window = _FIRST_WINDOW_BYTES
        while True:
            # Starting inside a row is harmless: its remainder does not parse.
            found, end = self.read(max(0, self.size - window), window)
            if len(found) >= count or window >= self.size:
                return found[-count:], end
            window *= 8


def _may_hold_a_prompt(line: bytes) -> bool:
    return b'"tool_use_id"' not in line and any(mark in line for mark in _WORTH_PARSING)


def parse_row(line: bytes) -> Json | None:
    try:
        row = quick_json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError, RecursionError:
        return None
    return row if isinstance(row, dict) else None
