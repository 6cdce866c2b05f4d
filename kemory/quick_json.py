"""JSON for hooks: the standard library's own C code, without the package around it.

`import json` brings in `re` and `enum`, which is an eighth of a hook's time.
"""

import _json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_BLANK = " \t\r\n"
# That code is private, and changes. Raise this once the tests pass on a newer Python.
_IS_KNOWN = sys.version_info < (3, 16)


class _Decoder:
    strict = True
    array_hook = object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


if _IS_KNOWN:
    _scan: Callable[[str, int], tuple[Any, int]] = _json.make_scanner(_Decoder)  # type: ignore[arg-type]
else:
    from json import JSONDecoder

    _scan = JSONDecoder().raw_decode


def loads(text: str, *, ignore_rest: bool = False) -> Any:
    """As `json.loads`. With `ignore_rest`, anything may follow the first value."""
    try:
        value, end = _scan(text, len(text) - len(text.lstrip(_BLANK)))
        if ignore_rest or not text[end:].strip(_BLANK):
            return value
    except StopIteration, SystemError:  # The C code cannot word an error without the package.
        pass
    import json

    return json.loads(text)


def dumps(
    value: object, *, ensure_ascii: bool = True, allow_nan: bool = True, compact: bool = False
) -> str:
    colon, comma = (":", ",") if compact else (": ", ", ")
    if not _IS_KNOWN:
        import json

        return json.dumps(
            value, ensure_ascii=ensure_ascii, allow_nan=allow_nan, separators=(comma, colon)
        )
    quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    encode = _json.make_encoder({}, _refuse, quote, None, colon, comma, False, False, allow_nan)
    return "".join(encode(value, 0))


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
