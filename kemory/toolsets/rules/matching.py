"""Which verified rule, if any, stops a command or an edit."""

import os
import posixpath
import sys

from kemory import project as projects
from kemory.errors import UsageError
from kemory.toolsets.rules import verified

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Json

_ENTERING = r"""(?:\b(?:cd|pushd|Set-Location)|\s-C)[ \t]++("[^"]*+"|'[^']*+'|[^\s;&|()'"]++)"""
_MAX_FOLDERS = 50


def for_command(rules: list[Json], project: Project, folder: str, command: str) -> Json | None:
    """The rules of the session's project, and of any other that the command runs in."""
    rules = [rule for rule in rules if rule["on"] != "path"]
    own, spellings = verified.in_force(rules, project), command_spellings(command)
    if rule := _first(own, spellings):
        return rule
    if len(own) < len(rules) and _first(rules, spellings):  # Finding projects takes longer.
        for entered in filter(os.path.isdir, _folders_entered(folder, command)):
            other = projects.find(entered, with_settings=False)
            if rule := _first(verified.in_force(rules, other), spellings):
                return rule
    return None


def for_path(rules: list[Json], project: Project, folder: str, path: str) -> Json | None:
    """`path` is as the client gave it, and may be relative to `folder`."""
    rules = [rule for rule in rules if rule["on"] != "command"]
    for whole in resolved(folder, path):
        any_case = is_windows(whole) or sys.platform in ("win32", "darwin")
        owners = [(project, project.root)]
        if is_windows(folder) and os.name != "nt":  # A Windows client that calls into WSL.
            owners = [(project, folder)]
        elif os.path.isabs(whole):  # The file may be another project's than the session's.
            other = projects.find(os.path.dirname(whole), with_settings=False)
            owners += [(other, other.root)] if other.name and other.root != project.root else []
        for owner, root in owners:
            own = verified.in_force(rules, owner)
            relative = _relative(whole, root, any_case)
            if rule := _first(own, path_spellings(relative or whole), any_case):
                return rule
            # The folders above a project count only for a rule that was written with them in mind.
            absolute = [rule for rule in own if any(map(_is_absolute, rule["must_fail"]))]
            if rule := _first(absolute, [whole], any_case):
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
        import ntpath

        return [ntpath.normpath(ntpath.join(folder, path)).replace("\\", "/")]
    joined = os.path.join(os.path.realpath(folder), path.replace("\\", "/"))
    both = (os.path.normpath(joined), os.path.realpath(joined))
    return list(dict.fromkeys(one.replace("\\", "/") for one in both))


def is_windows(path: str) -> bool:
    return path[1:3] in (":/", ":\\") or path.startswith("\\\\")


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def _relative(whole: str, root: str, any_case: bool) -> str | None:
    root = root.replace("\\", "/").rstrip("/") + "/"
    start = whole[: len(root)]
    is_inside = start.lower() == root.lower() if any_case else start == root
    return whole[len(root) :] if is_inside and root != "/" else None


def _first(rules: list[Json], spellings: list[str], any_case: bool = False) -> Json | None:
    """A pattern is compiled only if the text has the literals that any match of it must have."""
    for text in spellings:
        # `re` also takes these three for ASCII letters when it ignores case.
        folded = text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()
        for rule in rules:
            is_possible = rule["deny"] and _has_literals(folded, rule["needs"])
            if is_possible and _matches(rule["deny"], text, any_case):
                return rule
    return None


def _matches(pattern: str, text: str, any_case: bool) -> bool:
    import re

    from kemory.toolsets.rules.automaton import compile_pattern

    try:
        return compile_pattern(pattern, re.IGNORECASE if any_case else 0).search(text)
    except UsageError:  # It compiled when it was verified. Now only its literals can tell.
        return True


def _folders_entered(folder: str, command: str) -> list[str]:
    import re

    current, found = folder, [folder]
    for name in re.findall(_ENTERING, command)[:_MAX_FOLDERS]:
        path = os.path.expanduser(os.path.expandvars(name.strip("'\"")))
        current = os.path.normpath(os.path.join(current, path))
        found += [current, os.path.join(folder, path)]  # A subshell's `cd` does not last.
    return list(dict.fromkeys(found))


def _has_literals(folded: str, needs: list[list[str]]) -> bool:
    return all(any(map(folded.__contains__, choices)) for choices in needs)
