"""Whether the place that this copy came from has something newer. It asks no registry."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from kemory import paths
from kemory.connect.origin import Origin, command_line
from kemory.errors import KemoryError

_GIT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Update:
    available: bool | None  # None if the source cannot tell.
    detail: str


def check(source: Origin) -> Update:
    try:
        if source.kind == "git":
            return _at_git_url(source)
        if source.is_folder:
            return _in_folder(source)
    except KemoryError as error:
        return Update(None, str(error))
    if source.kind == "archive":
        return Update(None, "It came from one file, which cannot tell of newer ones.")
    return Update(None, "Its installer did not record where it came from.")


def steps(source: Origin) -> list[str]:
    """The commands that update this copy. A word in capitals is for the user to fill in."""
    if source.kind in ("archive", "unknown"):
        return [replace(source, url="NEW_WHEEL_OR_GIT_URL").install_command()]
    if source.kind == "clone" and _upstream(source.place):
        pull = command_line(["git", "-C", source.place, "pull", "--ff-only"])
        return [pull, source.install_command()]
    return [source.install_command()]


def _at_git_url(source: Origin) -> Update:
    revision = source.revision or "HEAD"
    if re.fullmatch(r"[0-9a-f]{7,}", revision) and source.commit.startswith(revision):
        return Update(None, f"It is pinned to commit {revision[:12]}: name another to move on.")
    newest = _remote_commit(source.url, revision)
    if newest == source.commit:
        return Update(False, f"It is the newest commit of {revision}.")
    return Update(True, f"{revision} is at {newest[:12]}, and this copy at {source.commit[:12]}.")


def _in_folder(source: Origin) -> Update:
    folder = Path(source.place, source.subdirectory)
    if not (folder / "kemory").is_dir():
        return Update(None, f"{folder} no longer holds kemory's source.")
    if not source.editable and _code(folder) != _installed_code():
        return Update(True, f"{folder} has changed since this copy was installed from it.")
    if upstream := source.kind == "clone" and _upstream(source.place):
        newest = _remote_commit(*upstream, folder=source.place)
        if _git("merge-base", "--is-ancestor", newest, "HEAD", folder=source.place) is None:
            return Update(True, f"{upstream[0]} has commits that {folder} lacks.")
    return Update(False, f"It matches {folder}.")


def _code(root: Path) -> dict[str, bytes]:
    return _contents(root / "kemory", "*.py") | _contents(root / "hosts", "*.toml")


def _installed_code() -> dict[str, bytes]:
    package = Path(__file__).parents[1]
    return _contents(package, "*.py") | _contents(Path(paths.shipped("hosts")), "*.toml")


def _contents(folder: Path, pattern: str) -> dict[str, bytes]:
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob(pattern)}


def _upstream(folder: str) -> tuple[str, str] | None:
    """The remote and the ref that the clone's branch follows."""
    branch = _git("symbolic-ref", "--short", "HEAD", folder=folder)
    remote = branch and _git("config", f"branch.{branch}.remote", folder=folder)
    ref = remote and _git("config", f"branch.{branch}.merge", folder=folder)
    return (remote, ref) if remote and ref else None


def _remote_commit(remote: str, ref: str, folder: str | None = None) -> str:
    listing = _git("ls-remote", "--", remote, ref, f"{ref}^{{}}", folder=folder) or ""
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
        if name in commits:
            return commits[name]
    raise KemoryError(f"git could not look up {ref} at the source. Check git and the network.")


def _git(*arguments: str, folder: str | None = None) -> str | None:
    """Its output, or None if it failed."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder or Path.home(),
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            timeout=_GIT_TIMEOUT_S,
            start_new_session=True,  # With no terminal, ssh cannot stop to ask for anything.
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    return None if done.returncode else done.stdout.strip()
