"""Which verified rule, if any, stops a command or an edit."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
import sys

from kemory import project as projects
from kemory.toolsets.rules import verified

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Json


def for_command(rules: list[Json], project: Project, command: str) -> Json | None:
    rules = [rule for rule in verified.in_force(rules, project) if rule["on"] != "path"]
    return _first(rules, command_spellings(command))


def for_path(rules: list[Json], project: Project, folder: str, path: str) -> Json | None:
    """`path` is as the client gave it, and may be relative to `folder`."""
    rules = [rule for rule in rules if rule["on"] != "command"]
    for whole in resolved(folder, path):
        flags = re.IGNORECASE if _ignores_case(whole) else 0
        owners = [(project, project.root)]
        if is_windows(folder) and os.name != "nt":  # A Windows client that calls into WSL.
            owners = [(project, folder)]
        elif os.path.isabs(whole):  # The file may be another project's than the session's.
            other = projects.find(os.path.dirname(whole), with_settings=False)
            owners += [(other, other.root)] if other.name and other.root != project.root else []
        for owner, root in owners:
            own = verified.in_force(rules, owner)
            relative = _relative(whole, root, flags)
            if rule := _first(own, path_spellings(relative or whole), flags):
                return rule
            # The folders above a project count only for a rule that was written with them in mind.
            absolute = [rule for rule in own if any(map(_is_absolute, rule["must_fail"]))]
            if rule := _first(absolute, [whole], flags):
                return rule
    return None


def command_spellings(command: str) -> list[str]:
    joined = command.replace("\\\r\n", "").replace("\\\n", "")
    return list(dict.fromkeys([command, joined]))


def path_spellings(path: str) -> list[str]:
    path = posixpath.normpath(path.replace("\\", "/"))
    return [path] if _is_absolute(path) else [path, f"./{path}"]


def resolved(folder: str, path: str) -> list[str]:
    """The absolute path with forward slashes, as written and with links followed."""
    path = os.path.expanduser(path.removeprefix("\\\\?\\"))
    if os.name != "nt" and (is_windows(path) or is_windows(folder)):
        return [ntpath.normpath(ntpath.join(folder, path)).replace("\\", "/")]
    joined = os.path.join(os.path.realpath(folder), path.replace("\\", "/"))
    both = (os.path.normpath(joined), os.path.realpath(joined))
    return list(dict.fromkeys(one.replace("\\", "/") for one in both))


def is_windows(path: str) -> bool:
    return path[1:3] in (":/", ":\\") or path.startswith("\\\\")


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def _ignores_case(path: str) -> bool:
    return is_windows(path) or sys.platform in ("win32", "darwin")


def _relative(whole: str, root: str, ignore_case: int) -> str | None:
    root = root.replace("\\", "/").rstrip("/") + "/"
    start = whole[: len(root)]
    is_inside = start.lower() == root.lower() if ignore_case else start == root
    return whole[len(root) :] if is_inside and root != "/" else None


def _first(rules: list[Json], spellings: list[str], flags: int = 0) -> Json | None:
    """A pattern is compiled only if the text has the literals that any match of it must have."""
    for text in spellings:
        # `re` also takes these three for ASCII letters when it ignores case.
        folded = text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()
        for rule in rules:
            if rule["deny"] and _has_literals(folded, rule["needs"]):
                from kemory.toolsets.rules.automaton import compile_pattern

                if compile_pattern(rule["deny"], flags).search(text):
                    return rule
    return None


def _has_literals(folded: str, needs: list[list[str]]) -> bool:
    return all(any(map(folded.__contains__, choices)) for choices in needs)
