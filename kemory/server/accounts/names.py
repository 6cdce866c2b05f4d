"""Checks on what people call things."""

import re

from kemory.errors import UsageError

ANY_DOMAIN = "*"
MAX_NAME = 100
_MAX_EMAIL = 254
_DOMAIN = r"[^@\s<>,;*/]+"


def name(given: str) -> str:
    trimmed = given.strip()
    if not (0 < len(trimmed) <= MAX_NAME and trimmed.isprintable()):
        raise UsageError(f"A name needs 1 to {MAX_NAME} printable characters.")
    return trimmed


def email(given: str) -> str:
    address = _lower_ascii(given.strip())
    if len(address) > _MAX_EMAIL:
        raise UsageError(f"An email address may have {_MAX_EMAIL} characters.")
    is_plain = address.isprintable()
    if not (is_plain and re.fullmatch(rf"[^@\s<>,;]+@{_DOMAIN}", address)):
        raise UsageError(f"{given[:80]!r} is not an email address, such as ada@example.com.")
    return address


def domain(given: str) -> str:
    bare = _lower_ascii(given.strip().removeprefix("@"))
    if bare != ANY_DOMAIN and not re.fullmatch(_DOMAIN, bare):
        raise UsageError(f"{given[:80]!r} is not an email domain, such as example.com.")
    return bare


def _lower_ascii(text: str) -> str:
    # Unicode's lower case would turn a Kelvin sign into the k of somebody else's address.
    return "".join(letter.lower() if letter.isascii() else letter for letter in text)
