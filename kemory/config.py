"""The user's lasting choices, in `config.json`. Clients strip variables, so these need a file."""

from __future__ import annotations

import json
import os

from kemory import files, paths
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each has a variable that overrides it: KEMORY_PROMPT_RECALL, and so on.
DEFAULTS = {
    "embedding-model": "Xenova/all-MiniLM-L6-v2",
    "prompt-recall": "on",
}


def get(name: str) -> str:
    variable = f"KEMORY_{name.upper().replace('-', '_')}"
    return os.environ.get(variable) or str(_read().get(name, DEFAULTS[name]))


def put(name: str, value: object) -> None:
    paths.private_folder()
    text = json.dumps(_read() | {name: value}, indent=2)
    files.write_atomic(paths.state("config.json"), f"{text}\n".encode())


def noted(name: str) -> dict[str, str]:
    """What kemory itself has noted under this name."""
    value = _read().get(name)
    return value if isinstance(value, dict) else {}


def note(name: str, more: dict[str, str]) -> None:
    put(name, noted(name) | more)


def delete() -> None:
    """Delete the file, unless it is another program's: KEMORY_HOME can be a shared folder."""
    try:
        if any(name.startswith(tuple(DEFAULTS)) for name in _read()):
            os.unlink(paths.state("config.json"))
    except KemoryError:
        pass  # Nobody can tell whose it is.


def _read() -> dict[str, Any]:
    path = paths.state("config.json")
    try:
        with open(path, "rb") as file:
            choices = json.loads(file.read().strip() or b"{}")
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise KemoryError(f"{path} is not valid JSON ({error}). Correct or remove it.") from error
    if not isinstance(choices, dict):
        raise KemoryError(f"{path} must hold a JSON object. Correct or remove it.")
    return choices
