"""Turns the paths in a host file into paths on this machine."""

import glob
import json
import os
import re
import sys
from pathlib import Path

# One path, several to choose from, or either of those for each of linux, macos, windows, default.
# A tuple holds paths that are already known, in which `*` and `$` mean themselves.
Location = str | list[str] | dict[str, str | list[str]] | tuple[Path, ...]

SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")

_START = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|~")
_POINTER = re.compile(r"@\{([^}]*)\}/")
_APP_FOLDER = {
    "linux": "${XDG_CONFIG_HOME:-~/.config}",
    "macos": "~/Library/Application Support",
    "windows": "${APPDATA:-~/AppData/Roaming}",
}


def candidates(location: Location) -> list[Path]:
    """Every path that the location can mean here, the preferred one first."""
    if isinstance(location, tuple):
        return list(location)
    if isinstance(location, dict):
        location = location.get(SYSTEM, location.get("default", []))
    patterns = [location] if isinstance(location, str) else location
    return [path for pattern in patterns for path in _expand(pattern)]


def choose(location: Location) -> Path:
    """The first candidate that exists in the preferred one's folder, else the preferred one."""
    first, *others = candidates(location)
    siblings = (path for path in (first, *others) if path.parent == first.parent)
    return next((path for path in siblings if os.path.lexists(path)), first)


def tilde(path: Path | str) -> str:
    """The path as a person would write it."""
    path, home = Path(path), Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def _pointed_at(pointer: str) -> list[Path]:
    """The folder that a file names, as plain text or as a JSON string."""
    try:
        named = Path(pointer).expanduser().read_text("utf-8-sig").strip()
        folder = Path(json.loads(named) if named.startswith('"') else named)
    except OSError, ValueError:
        return []
    return [folder] if folder.is_absolute() else []


def _expand(pattern: str) -> list[Path]:
    """Nothing, if the pattern needs a variable that is unset or has a `*` that matches nothing."""
    pattern = pattern.replace("${APP}", _APP_FOLDER[SYSTEM])
    if pointer := _POINTER.match(pattern):
        return [folder / pattern[pointer.end() :] for folder in _pointed_at(pointer[1])]
    start = _START.match(pattern)
    if not start:
        root, rest = "/", pattern
    else:
        root = (os.environ.get(start[1]) or start[2]) if start[1] else "~"
        rest = pattern[start.end() :]
    if not root:
        return []
    folder = Path(os.path.abspath(os.path.expanduser(root)))
    wild, star, tail = rest.lstrip("/\\").rpartition("*")
    if not star:
        return [folder / tail]
    name_end, _, below = tail.partition("/")
    matches = sorted(glob.glob(f"{wild}*{name_end}", root_dir=folder))
    return [folder / match / below for match in matches]
