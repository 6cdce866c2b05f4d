"""What looks like a password or a key, near a word that speaks of one or as a whole answer.

Nothing ties the value to a name, so this takes some harmless words, and only prompts get it.
"""

from bisect import bisect_left

from kemory.redaction import MARK, names, values
from kemory.redaction.families import LOGIN_WORDS, NAME_TRIGGERS, bare_answer
from kemory.redaction.names import HINT, PASSWORD, SECRET
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import DIGITS, SYMBOLS, mixed_words, occurrences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_NEAR = 80
_LOGIN = -1  # Below every name's rank: it hints at a password, but at no key.
_BEFORE_COMMITS = (" in ", " since ", " at ", " from ", " after ", " before ")


def find(text: str, folded: str) -> Spans:
    answer = bare_answer(text)
    cues = _cues(text, folded)
    for start, end in mixed_words(text):
        word = text[start:end]
        left, right = _context(text, start, end)
        near = cues[bisect_left(cues, (left,)) : bisect_left(cues, (right,))]
        ranks = {rank for at, rank in near if not start <= at < end}
        if word == answer:
            is_secret = _is_password(word, is_quoted=False) or _is_key(word)
        else:
            is_secret = bool(ranks) and _fits(word, text[left:start], text[end:right], ranks)
        if is_secret and not (values.is_placeholder(word) or values.is_jargon(word)):
            yield start, end


def _cues(text: str, folded: str) -> list[tuple[int, int]]:
    """The place and rank of each word that speaks of a secret or of signing in, in order."""
    cues = [(at, rank) for at, _, rank in names.secret_names(text, folded, NAME_TRIGGERS)]
    cues += [(at, HINT) for at, _ in occurrences(folded, ("authenticate",))]
    for at, word in occurrences(folded, LOGIN_WORDS):
        if not text[at + len(word) : at + len(word) + 1].islower():
            cues.append((at, _LOGIN))
    return sorted(cues)


def _context(text: str, start: int, end: int) -> tuple[int, int]:
    """The ends of a word's line, within reach. A word that stands alone gets the line above too."""
    floor = max(0, start - _NEAR)
    left = text.rfind("\n", floor, start) + 1 or floor
    right = end + len(text[end : end + _NEAR].partition("\n")[0])
    if text[left:right].strip() == text[start:end]:
        left = floor + text[floor:start].rstrip().rfind("\n") + 1
    return left, right


def _fits(word: str, before: str, after: str, ranks: set[int]) -> bool:
    if after.startswith(("(", "[", "]", ":")):
        return False
    if _is_password(word, is_quoted=before.endswith(("'", '"'))):
        return bool(ranks & {PASSWORD, _LOGIN}) and not names.explains(before)
    # Hashes and UUIDs abound, so the line must name nothing else that this could be.
    line = f"{before} {after}"
    return (
        word.replace("-", "").isalnum()
        and (word.islower() or word.isupper())
        and max(ranks) >= (SECRET if "-" in word else HINT)
        and _is_key(word)
        and not (before.endswith(_BEFORE_COMMITS) or MARK in line)
        and not names.explains(line, len(line))
    )


def _is_password(word: str, *, is_quoted: bool) -> bool:
    """With a closing number, a symbol or no sense. Names in code have their separators."""
    if len(word) > 23 or word.isupper() or any(mark in word for mark in "/._-="):
        return False
    stem = word.rstrip(DIGITS)
    is_numbered = stem.isalpha() and 4 <= len(stem) <= len(word) - 2
    if word.islower():
        return is_numbered and is_quoted and not looks_random(stem)
    has_symbol = any(mark in word for mark in SYMBOLS)
    return is_numbered or (len(word) >= 8 and (has_symbol or looks_random(word)))


def _is_key(word: str) -> bool:
    is_plain = "=" not in word.rstrip("=") and not values.is_location(word)
    return 20 <= len(word) <= 200 and is_plain and values.is_opaque(word)
