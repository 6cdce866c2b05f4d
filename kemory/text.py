"""Making stored text safe and short enough to show."""

_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]
_DIRECTION_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_UNPRINTABLE = {**dict.fromkeys([*_CONTROLS, *_DIRECTION_OVERRIDES], "\ufffd"), ord("\r"): ""}


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder what is around it."""
    return text.translate(_UNPRINTABLE)


def well_formed(text: str) -> str:
    """Text that can be stored: JSON and command lines may carry lone surrogates and NULs."""
    return text.encode(errors="replace").decode().replace("\0", "")


def one_line(text: str, width: int) -> str:
    line = printable(" ".join(text.split(maxsplit=width)))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return count(int(seconds // length), unit)
    return count(int(seconds), "second")
