"""Moving through text without patterns, which are slow to compile."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    Spans = Iterator[tuple[int, int]]

DIGITS = "0123456789"
LOWER = "abcdefghijklmnopqrstuvwxyz"
UPPER = LOWER.upper()
ALNUM = LOWER + UPPER + DIGITS
SYMBOLS = "!@#$%^&*"
BLANK = " \t\xa0"
QUOTES = "\"'`"
# How far a family looks around a trigger before it decides. This bound keeps time linear.
REACH = 200


def table(words: str) -> tuple[str, ...]:
    return tuple(words.split())


def fold(text: str) -> str:
    """Lower case, with every character at its old index."""
    return text.replace("İ", "i").lower()


def occurrences(text: str, needles: Iterable[str]) -> list[tuple[int, str]]:
    """Where each of `needles` occurs, in order of position."""
    found = []
    for needle in needles:
        at = text.find(needle)
        while at >= 0:
            found.append((at, needle))
            at = text.find(needle, at + len(needle))
    return sorted(found)


def skip(text: str, at: int, chars: str, limit: int = REACH) -> int:
    """The end of the run of `chars` that starts at `at`, or of its first `limit` characters."""
    window = text[at : at + limit]
    return at + len(window) - len(window.lstrip(chars))


def skip_all(text: str, at: int, chars: str) -> int:
    while (end := skip(text, at, chars)) > at:
        at = end
    return at


def skip_back(text: str, at: int, chars: str, limit: int = 64) -> int:
    """The start of the run of `chars` that ends at `at`."""
    window = text[max(0, at - limit) : at]
    return at - len(window) + len(window.rstrip(chars))


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    end = len(text) if end < 0 else end
    return end - 1 if end > at and text[end - 1] == "\r" else end


def line_before(text: str, at: int) -> str:
    """What precedes `at` on its line, within reach."""
    return text[max(0, at - REACH) : at].rpartition("\n")[2]


_TOKEN_CHARS = ALNUM + "_-.+/=:$~|"


def long_runs(text: str, length: int, chars: str = _TOKEN_CHARS) -> Spans:
    """Runs of at least `length` of `chars`, by default those that tokens are made of."""
    to_x = bytes.maketrans(chars.encode(), b"x" * len(chars))
    mask = text.encode("ascii", "replace").translate(to_x)
    run, end = b"x" * length, 0
    while (start := mask.find(run, end)) >= 0:
        end = skip_all(text, start, chars)
        yield start, end


def mixed_words(text: str) -> Spans:
    """Words of six characters or more that hold both letters and digits."""
    for start, end in long_runs(text, 6, ALNUM + SYMBOLS + "_-.+/="):
        word = text[start:end].rstrip(".")
        if any(map(str.isdigit, word)) and any(map(str.isalpha, word)):
            yield start, start + len(word)
