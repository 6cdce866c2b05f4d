"""Text and queries for PostgreSQL's full-text search, cut into words as SQLite's index does."""

import re
import unicodedata
from collections import Counter

# A tsvector keeps no later position than this, and no more of them for one word.
_LAST_POSITION, _MOST_POSITIONS = 16_383, 255
_LONGEST_WORD = 200
_UNPLACED = "unplaced0"  # Marks a text without positions: all of a phrase's words will do.


def document(text: str, facets: str) -> tuple[str, bool]:
    """What to index, and whether its words' positions can be kept."""
    words = _words(f"{text} {facets}")
    fits = len(words) <= _MOST_POSITIONS or (
        len(words) <= _LAST_POSITION and max(Counter(words).values()) <= _MOST_POSITIONS
    )
    return " ".join(words if fits else [*words, _UNPLACED]), fits


def query(groups: list[list[str]]) -> str:
    """For `to_tsquery`: a word or phrase of each group. Only letters and digits get through."""
    return " & ".join(f"({' | '.join(map(_phrase, choices))})" for choices in groups)


def _phrase(spelling: str) -> str:
    words = _words(spelling) or ["nothing0"]
    if len(words) == 1:
        return words[0]
    return f"{' <-> '.join(words)} | {' & '.join([*words, _UNPLACED])}"


def _words(text: str) -> list[str]:
    if not text.isascii():
        split = unicodedata.normalize("NFD", text)
        text = unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", split))
    return [word[:_LONGEST_WORD] for word in re.findall(r"[^\W_]+", text)]
