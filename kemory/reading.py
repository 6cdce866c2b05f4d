"""Reading the small files that people write, as their editors and shells save them.

A file that cannot be read raises ValueError with the cause, for the caller to name the file.
"""

import os
from codecs import BOM_BE, BOM_LE

from kemory import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_BYTES = 256_000
MAX_KEY_PARTS = 20
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}"


def encoding(start: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell's `>` writes. Only a byte order mark tells."""
    return "utf-16" if start.startswith((BOM_LE, BOM_BE)) else "utf-8-sig"


def text(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> str:
    """Lines end in a newline alone."""
    with open(path, "rb") as file:
        raw = file.read(limit + 1)
    if len(raw) > limit:
        raise ValueError(f"It has more than {limit:,} bytes")
    try:  # The codec that drops the mark would cost every hook an import.
        source = raw.decode(encoding(raw).removesuffix("-sig"))
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8 text") from None
    return source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def json_value(path: str | os.PathLike[str]) -> Any:
    """An empty file is an empty object."""
    return parsed(quick_json.loads, text(path).rstrip() or "{}")


def toml_table(path: str | os.PathLike[str]) -> dict[str, Any]:
    import re
    import tomllib

    source = text(path)
    # tomllib's memory grows with the square of a key's parts: 60 KB can take gigabytes.
    if source.count(".") >= MAX_KEY_PARTS and re.search(_LONG_KEY, source):
        raise ValueError(f"A key has more than {MAX_KEY_PARTS} dotted parts")
    return dict(parsed(tomllib.loads, source))


def parsed(parse: Callable[[str], Any], source: str) -> Any:
    try:
        return parse(source)
    except RecursionError:
        raise ValueError("It is nested too deep") from None
