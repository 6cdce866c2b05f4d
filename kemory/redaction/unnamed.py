"""A key pasted with no telling name or prefix. Only prompts get this, since it takes some ids."""

from kemory.redaction import names, values
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import ALNUM, QUOTES, line_before, long_runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_SHORTEST, _LONGEST = 24, 200
_KEY_CHARS = ALNUM + "_-+/"
_HEX = "0123456789abcdefx"
_OPENERS = " \t\r\n\xa0(“‘：" + QUOTES
# An address on a blockchain, an SSH public key and a compiler's mangled name.
_PUBLIC_HEADS = ("0x", "AAAA", "_ZN")


def find(text: str, _folded: str) -> Spans:
    has_armour = "-----BEGIN" in text  # What is left of one is a certificate or a public key.
    for start, end in long_runs(text, _SHORTEST):
        run = text[start:end].rstrip(".:")
        name, _, value = run.rstrip("=").rpartition("=")
        if value.strip(_KEY_CHARS) or text[start - 1 : start] not in _OPENERS:
            continue  # Part of an address, a path or a file's name.
        before = line_before(text, start)
        if not _is_key(value) or (has_armour and not before.strip()):
            continue
        if not names.explains(f"{before} {name}"[-60:]):
            yield start + len(name) + bool(name), start + len(run)


def _is_key(value: str) -> bool:
    """Hashes are hexadecimal. Paths and most ids start with a word: `/tmp/`, `cus_`, `sha512-`."""
    if value.islower() or value.isupper():
        is_long_run = 32 <= len(value) <= _LONGEST and value.isalnum()
        return is_long_run and bool(value.lower().strip(_HEX)) and looks_random(value)
    first = value.lstrip("/").replace("-", "/").replace("_", "/").partition("/")[0]
    return (
        _SHORTEST <= len(value) <= _LONGEST
        and (any(map(str.isdigit, value)) or sum(map(str.isupper, value)) * 3 > len(value))
        and not (
            (first.islower() and first[:3].isalpha() and len(first) > 1)
            or value.startswith(_PUBLIC_HEADS)
        )
        and all(looks_random(part) for part in value.split("/") if len(part) > 7)
        and values.is_opaque(value)
        and not (values.is_location(value) or values.is_placeholder(value))
    )
