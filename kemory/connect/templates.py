"""The shapes in a host file: plain data with `{placeholders}` in its strings."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kemory.editing.document import KeyPath

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A string that is only a placeholder becomes the value itself, be it a list or a table."""
    if isinstance(template, dict):
        return {key: fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, values) for value in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), template)


def slots(template: Any) -> dict[str, KeyPath]:
    """Where each placeholder that stands alone is, by name."""
    found = ((_PLACEHOLDER.fullmatch(text), path) for path, text in strings(template))
    return {match[1]: path for match, path in found if match}


def strings(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every string in the data, in order, with its place."""
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from strings(value, (*path, key))
