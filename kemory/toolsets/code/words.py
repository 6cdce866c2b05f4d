"""Code as search terms. A name gives the same terms wherever it stands, so it is always found."""

import re
from functools import lru_cache

from kemory.vault.search import terms

names = re.compile(r"\w+").findall
_of_name = lru_cache(100_000)(terms.indexable)


def columns(path: str, symbol: str, text: str) -> list[str]:
    """A chunk's row in the text index."""
    return [indexable(symbol), indexable(path.rpartition(".")[0] or path), indexable(text)]


def indexable(text: str) -> str:
    return " ".join(map(_of_name, names(text)))


def quoted(spelling: str) -> str:
    return '"' + spelling.replace('"', '""') + '"'


def whole(name: str) -> re.Pattern[str]:
    """Matches the name, but not as part of a longer one."""
    literal = re.escape(name)  # It comes first, where `re` finds it many times faster.
    return re.compile(rf"{literal}(?<!\w{literal})(?!\w)")
