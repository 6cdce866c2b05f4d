"""Secrets in a repository's working files, whether or not git ignores them."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from kemory import paths
from kemory.audit import programs
from kemory.audit.reading import scan_file
from kemory.audit.report import Leak, Scan, Unchecked, shown
from kemory.errors import KemoryError
from kemory.text import count
from kemory.vault.interface import Progress

_NOT_OURS = {
    *(".git", ".hg", ".svn", ".jj", "node_modules", "bower_components", "site-packages"),
    *("__pycache__", ".tox", ".nox", ".gradle", ".pnpm-store", "Pods"),
}
# Files by which an environment, a cache or vendored packages are known.
_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
_VENDOR_SIGNS = ("modules.txt", "autoload.php", "bundle")
_ILLUSTRATIVE = re.compile(
    r"(?i)(^|[/_.-])(tests?|specs?|testdata|fixtures?|mocks?|examples?|samples?|docs?)([/_.-]|$)"
)
_TEST_SETTINGS = re.compile(r"(^|/)\.env\.test[^/]*$")


@dataclass
class Listing:
    root: Path
    files: list[str] = field(default_factory=list)  # Relative, with forward slashes.
    skipped: Scan = field(default_factory=Scan)


def listed(root: Path) -> Listing:
    listing = Listing(root)

    def relative(path: str | Path) -> str:
        return Path(path).relative_to(root).as_posix()

    def note(error: OSError) -> None:
        name = shown(relative(error.filename))
        listing.skipped.unchecked.append(Unchecked(name, error.strerror or "unreadable"))

    for folder, folders, names in os.walk(root, onerror=note):
        kept = set()
        for name in sorted([*folders, *names]):
            path = Path(folder, name)
            if reason := _why_left_out(path, root, is_folder=name in folders):
                listing.skipped.left_out.append(Unchecked(shown(relative(path)), reason))
            elif name in folders:
                kept.add(name)
            else:
                listing.files.append(relative(path))
        folders[:] = sorted(kept)
    return listing


def scan(listing: Listing, most_bytes: int, progress: Progress) -> Scan:
    result = Scan() + listing.skipped
    root, files = listing.root, listing.files
    remotes = [".git/config"] * os.path.isfile(root / ".git/config")  # A URL may hold a token.
    found = {}
    for done, name in enumerate([*files, *remotes]):
        progress("Reading the repository", done, len(files))
        if leaks := scan_file(result, root / name, "repository", name, most_bytes):
            found[name] = leaks
    if found:
        tracked = _git_files(root, "--cached")
        exposed = _git_files(root, "--others", "--exclude-standard")
        for name, leaks in found.items():
            standing = _standing(name, tracked, exposed)
            result.leaks += [_placed(leak, standing) for leak in leaks]
    result.checked.append(count(len(files), "repository file"))
    return result


def _why_left_out(path: Path, root: Path, *, is_folder: bool) -> str:
    if os.path.islink(path):
        is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
        return "a link" if is_inside else "a link that leaves the repository"
    if not is_folder:
        return ""
    signs = _SIGNS + _VENDOR_SIGNS * (path.name == "vendor")
    if path.name in _NOT_OURS or any(os.path.exists(path / sign) for sign in signs):
        return "dependencies, a cache or history"
    return "kemory's state" if os.path.realpath(path) == os.path.realpath(paths.state()) else ""


def _standing(name: str, tracked: set[str] | None, exposed: set[str] | None) -> str:
    if tracked is None or exposed is None:
        return "git could not say if tracked"
    if name in tracked:
        return "tracked"
    folders = {folder.as_posix() for folder in Path(name).parents}
    # Of a repository within this one, git lists only the folder.
    if folders & tracked or {f"{folder}/" for folder in folders} & exposed:
        return "in a nested repository"
    return "untracked" if name in exposed else "ignored"


def _placed(leak: Leak, standing: str) -> Leak:
    # A test's passwords are made up. Not so those of .env.test.
    if _ILLUSTRATIVE.search(leak.path) and not _TEST_SETTINGS.search(leak.path):
        leak = replace(leak, confidence="medium" if leak.confidence == "high" else "low")
    return replace(leak, detail=standing)


def _git_files(root: Path, *which: str) -> set[str] | None:
    # A repository's config can name a file monitor, which is a program.
    arguments = ["-c", "core.fsmonitor=false", "ls-files", "-z", *which]
    try:
        done = programs.run("git", arguments, root, programs.Deadline(60))
    except KemoryError, OSError:
        return None
    return None if done.returncode else set(done.stdout.split("\0"))
