"""The user's lasting choices, in `config.json`. Clients strip variables, so these need a file."""

import os

from kemory import files, paths, reading
from kemory.errors import MEND, KemoryError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each has a variable that overrides it: KEMORY_PROMPT_RECALL, and so on.
DEFAULTS = {
    "embedding-model": "Xenova/all-MiniLM-L6-v2",
    "model": "none",
    "model-base-url": "none",
    "prompt-recall": "on",
    "toolsets": "memory",
}
MODEL_NAME = r"(?a)\w[\w.-]*/\w[\w.-]*"
_SWITCH = {
    **dict.fromkeys(("on", "true", "yes", "1"), "on"),
    **dict.fromkeys(("off", "false", "no", "0"), "off"),
}


def get(name: str) -> str:
    """A switch is always `on` or `off`; one that makes no sense counts as unset."""
    chosen = os.environ.get(variable(name)) or _read().get(name)
    value = DEFAULTS[name] if chosen is None else str(chosen)
    return _SWITCH.get(value.strip().lower(), DEFAULTS[name]) if _is_switch(name) else value


def unless_none(name: str) -> str:
    """Empty if the setting is `none`."""
    value = get(name).strip()
    return "" if value.lower() == "none" else value


def saved(name: str) -> str:
    return str(_read().get(name, DEFAULTS[name]))


def variable(name: str) -> str:
    return f"KEMORY_{name.upper().replace('-', '_')}"


def source(name: str) -> str:
    if os.environ.get(variable(name)):
        return variable(name)
    return "config.json" if name in _read() else "default"


def known(name: str) -> str:
    """A setting's name, as the user typed it."""
    spelt = name.lower().replace("_", "-")
    if spelt not in DEFAULTS:
        raise UsageError(f"There is no setting {name!r}. There are: {', '.join(DEFAULTS)}.")
    return spelt


def checked(name: str, value: str) -> str:
    """What the user typed, in the form that is saved."""
    if name == "embedding-model":
        return _model(value)
    if _is_switch(name) and value.lower() not in _SWITCH:
        raise UsageError(f"{name} is on or off, not {value!r}.")
    return _SWITCH[value.lower()] if _is_switch(name) else value


def put(name: str, value: object) -> None:
    _write(_read() | {name: value})


def unset(name: str) -> None:
    if name in (choices := _read()):
        del choices[name]
        _write(choices)


def noted(name: str) -> dict[str, str]:
    """What kemory itself has noted under this name."""
    value = _read().get(name)
    return value if isinstance(value, dict) else {}


def note(name: str, more: dict[str, str]) -> None:
    put(name, noted(name) | more)


def delete() -> None:
    """Delete the file, unless it is another program's: KEMORY_HOME can be a shared folder."""
    try:
        names = list(_read())
        telling = tuple(name for name in DEFAULTS if name != "model")  # Many programs have that.
        if names == ["model"] or any(name.startswith(telling) for name in names):
            os.unlink(paths.state("config.json"))
    except KemoryError:
        pass  # Nobody can tell whose it is.


def _is_switch(name: str) -> bool:
    return DEFAULTS[name] in ("on", "off")


def _model(value: str) -> str:
    import re

    folder = os.path.expanduser(value)
    if value.lower() == "none":
        return "none"
    if os.path.isdir(folder):
        return os.path.abspath(folder)
    if not re.fullmatch(MODEL_NAME, value):
        raise UsageError(f"{value!r} is not a folder, an owner/name on Hugging Face, or none.")
    return value


def _write(choices: dict[str, Any]) -> None:
    import json

    path = os.path.join(paths.private_folder(), "config.json")
    files.write_atomic(path, f"{json.dumps(choices, indent=2)}\n".encode())
    if not choices and not os.path.islink(path):
        os.unlink(path)


def _read() -> dict[str, Any]:
    path = paths.state("config.json")
    try:
        choices = reading.json_value(path)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise KemoryError(f"{path} is not valid JSON ({error}). {MEND}") from error
    if not isinstance(choices, dict):
        raise KemoryError(f"{path} must hold a JSON object. {MEND}")
    return choices
