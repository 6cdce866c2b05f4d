"""Which paths a patch may touch, and which deserve a warning."""

import os
import re
from pathlib import Path

from kemory import paths
from kemory.errors import UsageError
from kemory.toolsets.code import files

_MAX_PATH, _MAX_NAME = 500, 200
# On Windows these name a drive, a stream, a device or another file than they seem to.
_UNPORTABLE = re.compile(r'(?i).*[\\:*?"<>|].*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d)(\..*)?|git~\d+')
_WARNINGS = {
    "is run by git": r"(pre|post|prepare|commit|applypatch)-[a-z-]+|\.?lefthook.*",
    "gives instructions to coding agents": r"(agents?|claude|gemini|qwen|crush|warp)(\..+)?\.md",
    "is read by clients, which start the programs that it names": r"(opencode|kilo|crush)\.jsonc?",
    "decides what builds, installs or tests run": (
        r"(gnu)?makefile|.*\.(mk|pth|gradle(\.kts)?)|justfile|jenkinsfile|package\.json|pom\.xml"
        r"|pyproject\.toml|setup\.(py|cfg)|(tox|pytest)\.ini|(conftest|noxfile|sitecustomize)\.py"
        r"|cargo\.toml|build\.rs|go\.mod|mise\.toml|.*\.code-workspace"
    ),
}
# Nearly every client, editor, hook manager and CI service keeps its files under such a name.
_HIDDEN = "is a tool's own file: a client, git or CI may run or obey it without asking"


def locate(root: Path, name: str) -> Path:
    """`root` is a real path, and `name` is relative to it, with forward slashes."""
    if fault := _fault(root, name):
        raise UsageError(f"A patch cannot touch {name[:_MAX_NAME]!r}: {fault}.")
    return root / name


def warnings(root: Path, name: str) -> list[str]:
    path = root / name
    reasons = [why for why, names in _WARNINGS.items() if re.fullmatch(names, path.name.lower())]
    if any(part.startswith(".") for part in name.split("/")):
        reasons.append(_HIDDEN)
    if path.exists() and path.stat().st_mode & 0o111:
        reasons.append("is a program, which a hook may run")
    return [f"{name} {why}." for why in reasons[:1]]


def _fault(root: Path, name: str) -> str:
    parts, path = name.split("/"), root / name
    if {"", ".", ".."}.intersection(parts):
        return "a path goes down from the repository's root"
    is_long = len(name) > _MAX_PATH or any(len(part.encode()) > _MAX_NAME for part in parts)
    if is_long or not name.isprintable() or any(map(_UNPORTABLE.fullmatch, parts)):
        return "it is not a plain file name"
    if any(map(files.NEVER.fullmatch, parts)):
        return "it belongs to git or a package manager, or may hold keys"
    if Path(os.path.realpath(path)) != path:
        return "it is reached through a link"
    if path.is_relative_to(os.path.realpath(paths.state())):
        return "it is in kemory's own folder"
    for folder in path.parents[: len(parts) - 1]:
        if folder.is_file():
            return f"{folder.name} is not a folder"
        if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
            return "it belongs to git"
        if (folder / "pyvenv.cfg").is_file():
            return "it is in a virtual environment"
    return ""
