"""The exact versions that a Python project names.

Given the project itself, pip-audit would have pip resolve it, which runs `setup.py` files.
"""

import json
import re
import tomllib
from pathlib import Path

from kemory import reading

FILES = re.compile(
    r"(?i)(.*/)?((uv|poetry|pdm|Pipfile)\.lock|pylock\.([^/]+\.)?toml"
    r"|[^/]*(requirements|constraints)[^/]*\.txt|requirements/[^/]+\.txt)"
)
_PIN = re.compile(r"(?a)(\w[\w.-]*)\s*(?:\[[^\]]*\])?\s*===?\s*(\d[\w.!+-]*)(?=\s|;|$)")
_UNFOLLOWED = ("-r", "--requirement", "-e", "--editable")


def read(file: Path) -> tuple[list[tuple[str, str]], int]:
    """Each (name, version), and how many requirements have no exact version."""
    content = file.read_bytes()
    text = content.decode(reading.encoding(content))
    if file.name == "Pipfile.lock":
        groups = (json.loads(text).get(group, {}) for group in ("default", "develop"))
        lines = [name + one.get("version", "") for group in groups for name, one in group.items()]
    elif file.suffix.lower() == ".txt":
        lines = [line.strip() for line in re.sub(r"\\\r?\n", " ", text).splitlines()]
        lines = [line for line in lines if _is_requirement(line)]
    else:
        lock = tomllib.loads(text)
        lines = [
            f"{one['name']}=={one.get('version', '')}"
            for one in lock.get("package", lock.get("packages", []))
            if not {"editable", "virtual"} & set(one.get("source", ()))  # The project itself.
        ]
    pins = [(re.sub(r"[-_.]+", "-", m[1]).lower(), m[2]) for m in map(_PIN.match, lines) if m]
    return list(dict.fromkeys(pins)), len(lines) - len(pins)


def _is_requirement(line: str) -> bool:
    if line.startswith(_UNFOLLOWED):  # Unless it is audited in its own right, or is the project.
        return not (FILES.fullmatch(line.split()[-1]) or line.split()[-1] == ".")
    return bool(line) and line[0] not in "#-"
