"""The HTTP headers in which a modern server expects parts of the request to be repeated."""

import base64
import json
import re
from collections.abc import Iterator

from kemory.vault.interface import Json

_MARK = "x-mcp-header"
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def mirrored(method: str, params: Json, schema: Json) -> dict[str, str]:
    """`schema` is the input schema of the tool that is called, if one is."""
    values = {"Mcp-Method": method, "Mcp-Name": params.get(_NAMED_BY.get(method, ""))}
    for marked, value in _marked(schema, params.get("arguments")):
        values[f"Mcp-Param-{marked[_MARK]}"] = value
    return {
        name: _encode(value if isinstance(value, str) else json.dumps(value))
        for name, value in values.items()
        if isinstance(value, str | int | float)
    }


def has_valid_marks(schema: Json) -> bool:
    marked = [inner for inner, _ in _marked(schema, None)]
    return len({str(inner[_MARK]).lower() for inner in marked}) == len(marked) and all(
        isinstance(inner[_MARK], str)
        and _TOKEN.fullmatch(inner[_MARK])
        and inner.get("type") in ("string", "integer", "boolean")
        for inner in marked
    )


def _marked(schema: Json, value: object) -> Iterator[tuple[Json, object]]:
    """The schema of each marked property, with its part of `value`."""
    for name, inner in (schema.get("properties") or {}).items():
        if isinstance(inner, dict):
            part = value.get(name) if isinstance(value, dict) else None
            if _MARK in inner:
                yield inner, part
            yield from _marked(inner, part)


def _encode(value: str) -> str:
    is_plain = value.isascii() and value.isprintable() and value == value.strip()
    if is_plain and not value.startswith("=?base64?"):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
