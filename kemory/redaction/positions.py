"""Secrets known by their position in a statement, a call, a command or a line of a file."""

import re

from kemory.redaction import values
from kemory.redaction.families import POSITIONS
from kemory.redaction.names import PASSWORD
from kemory.redaction.scanning import REACH, occurrences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans


def find(text: str, folded: str) -> Spans:
    for triggers, literal, pattern in POSITIONS:
        done = 0
        for at, trigger in occurrences(folded, triggers):
            start = at + len(trigger)
            match = at >= done and re.compile(pattern).match(folded, start, start + 2 * REACH)
            if not match:
                continue
            if match.lastindex:
                done = match.end(1)
                yield match.span(1)
            elif span := values.secret_at(text, match.end(), PASSWORD, literal=literal):
                done = span[1]
                yield span
