"""A key pasted with no telling name or prefix. Only prompts get this, since it takes some ids."""

from __future__ import annotations

from kemory.redaction import names, values
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import ALNUM, QUOTES, line_before, long_runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

SHORTEST, LONGEST = 24, 200
_KEY_CHARS = ALNUM + "_-+/"
_OPENERS = " \t\r\n\xa0(“‘：" + QUOTES
_NAMING_WORDS = 3


def find(text: str, _folded: str) -> Spans:
    has_armour = "-----BEGIN" in text  # What is left of one is a certificate or a public key.
    for start, end in long_runs(text, SHORTEST):
        run = text[start:end].rstrip(".:")
        name, _, value = run.rstrip("=").rpartition("=")
        if value.strip(_KEY_CHARS) or text[start - 1 : start] not in _OPENERS:
            continue  # Part of an address, a path or a file's name.
        before = line_before(text, start)
        is_whole_prompt = end - start == len(text) and not name and _is_opaque(value)
        is_named_otherwise = _is_explained(f"{before} {name}") or (
            has_armour and not before.strip()
        )
        if is_whole_prompt or (_is_key(value) and not is_named_otherwise):
            yield start + len(name) + bool(name), start + len(run)


def _is_opaque(value: str) -> bool:
    return values.is_opaque(value) and not values.is_location(value)


def _is_key(value: str) -> bool:
    """Hashes are in one case. Paths and most ids start with a word: `/tmp/`, `cus_`, `sha512-`."""
    first = value.lstrip("/").replace("-", "/").replace("_", "/").partition("/")[0]
    return (
        SHORTEST <= len(value) <= LONGEST
        and all(any(map(test, value)) for test in (str.isupper, str.islower, str.isdigit))
        and not ((first.islower() and len(first) > 1) or value.startswith(("0x", "AAAA")))
        and all(looks_random(part) for part in value.split("/") if len(part) > 7)
        and _is_opaque(value)
        and not values.is_placeholder(value)
    )


def _is_explained(before: str) -> bool:
    """Whether the last words call it an id, a checksum, a public key or the like."""
    spaced = "".join(char if char.isalnum() else " " for char in before[-60:])
    return any(map(names.is_harmless, names.words(spaced)[-_NAMING_WORDS:]))
