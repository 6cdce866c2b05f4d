"""What looks like a password or a key, on a line that speaks of one or as a whole prompt.

Nothing ties the value to a name, so this takes some harmless words, and only prompts get it.
"""

from __future__ import annotations

from kemory.redaction import MARK, names, values
from kemory.redaction.families import LOGIN_WORDS, NAME_TRIGGERS
from kemory.redaction.names import HINT, NONE, PASSWORD, SECRET
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import DIGITS, QUOTES, SYMBOLS, fold, line_before, mixed_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_NEAR = 80
_BEFORE_COMMITS = (" in ", " since ", " at ", " from ", " after ", " before ")


def find(text: str, _folded: str) -> Spans:
    whole = text.strip(" \t\r\n." + QUOTES)
    for start, end in mixed_words(text):
        word = text[start:end]
        is_password, is_key = _is_password(word), _is_key(word)
        if not (is_password or is_key) or values.is_placeholder(word) or values.is_jargon(word):
            continue
        if word == whole:
            yield start, end
            continue
        before, after = line_before(text, start)[-_NEAR:], text[end : end + _NEAR].split("\n")[0]
        if names.explains(before) or after.startswith(("(", "[", "]", ":")):
            continue
        if is_key and before.endswith(_BEFORE_COMMITS):
            continue
        around = f"{before} {after}"
        if _speaks_of_password(around) if is_password else _speaks_of_key(around, word):
            yield start, end


def _is_password(word: str) -> bool:
    """In mixed case, and with a symbol, a closing number or no sense. Code has its separators."""
    if word.islower() or word.isupper() or len(word) > 23 or any(mark in word for mark in "/._-="):
        return False
    stem = word.rstrip(DIGITS)
    is_numbered = stem.isalpha() and 4 <= len(stem) <= len(word) - 2
    return is_numbered or any(mark in word for mark in SYMBOLS) or looks_random(word)


def _is_key(word: str) -> bool:
    is_plain = "=" not in word.rstrip("=") and not values.is_location(word)
    return 20 <= len(word) <= 200 and is_plain and values.is_opaque(word)


def _speaks_of_password(line: str) -> bool:
    is_login = any(word in LOGIN_WORDS for word in names.line_words(line))
    return is_login or _strongest_name(line) == PASSWORD


def _speaks_of_key(line: str, word: str) -> bool:
    """Hashes and UUIDs abound, so the line must name nothing else that this could be."""
    if not word.replace("-", "").isalnum() or MARK in line or names.explains(line, _NEAR):
        return False
    if not (word.islower() or word.isupper()):
        return False  # Judged by its shape alone, in `unnamed`.
    strength = HINT if "authenticate" in line else NONE
    return max(strength, _strongest_name(line)) >= (SECRET if "-" in word else HINT)


def _strongest_name(line: str) -> int:
    found = names.secret_names(line, fold(line), NAME_TRIGGERS)
    return max((strength for _, _, strength in found), default=NONE)
