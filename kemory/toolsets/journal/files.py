"""The paths in entries: relative to the project, each a file, a folder or a pattern."""

import os
from fnmatch import fnmatchcase

from kemory.project import Project


def relative(names: list[str], project: Project) -> list[str]:
    return list(dict.fromkeys(_relative(name.strip(), project) for name in names if name.strip()))


def overlap(some: list[str], others: list[str]) -> list[str]:
    """Those of `some` that are, hold or lie in one of the others."""
    return [one for one in some if any(_holds(one, x) or _holds(x, one) for x in others)]


def _holds(outer: str, inner: str) -> bool:
    if outer in (inner, ".") or inner.startswith(f"{outer}/"):
        return True
    # Brackets are part of many real names, such as app/[id]/page.tsx.
    return "*" in outer and fnmatchcase(inner, outer.replace("[", "[[]").replace("**/", "*"))


def _relative(name: str, project: Project) -> str:
    path = os.path.normpath(name.replace("\0", "").replace("\\", "/"))
    if root := project.root:
        here = os.path.abspath(path)
        is_from_here = os.path.isabs(path) or path.startswith("..") or os.path.exists(here)
        for full in (here, os.path.realpath(here)) if is_from_here else ():
            if os.path.join(full, "").startswith(os.path.join(root, "")):
                return os.path.relpath(full, root).replace(os.sep, "/")
    return path.replace(os.sep, "/")
