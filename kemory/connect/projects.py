"""Connecting a repository: its files are committed, so they start `kemory` from PATH."""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path

from kemory import project
from kemory.connect import launcher
from kemory.connect.commands import ON_PATH
from kemory.editing.base import refusal
from kemory.errors import UsageError


def root() -> Path:
    found = project.find()
    if not found.name:
        raise UsageError("--scope project needs a repository, and this folder is in none.")
    return Path(found.root)


def program() -> str | None:
    """What `kemory` on PATH is, if it is this program."""
    found, ours = shutil.which(ON_PATH), launcher.locate().path
    # By content: on Windows uv copies the command instead of linking it.
    return found if found and ours.exists() and filecmp.cmp(found, ours, shallow=False) else None


def require_inside(root: Path, files: Iterable[str]) -> None:
    """A repository's link must not lead an edit to the user's other files."""
    for file in map(Path, files):
        if not file.resolve().is_relative_to(root.resolve()):
            raise refusal(file, "it leads out of the repository", "Make it a file of its own.")
