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
    for done, name in enumerate([*files, *remotes]):
        progress("Reading the repository", done, len(files))
        result.leaks += scan_file(result, root / name, "repository", name, most_bytes)
    if result.leaks:
        tracked = _git_files(root, "--cached")
        exposed = _git_files(root, "--others", "--exclude-standard")
        result.leaks = [_placed(leak, tracked, exposed) for leak in result.leaks]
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


def _placed(leak: Leak, tracked: set[str] | None, exposed: set[str] | None) -> Leak:
    if tracked is None or exposed is None:
        detail = "git could not say if tracked"
    elif leak.path in tracked:
        detail = "tracked"
    elif any(folder.as_posix() in tracked for folder in Path(leak.path).parents):
        detail = "in a submodule"
    else:
        nested = {f"{folder.as_posix()}/" for folder in Path(leak.path).parents}
        detail = "untracked" if exposed & {leak.path, *nested} else "ignored"
    # A test's passwords are made up. Not so those of .env.test, if it is kept out of git.
    if _ILLUSTRATIVE.search(leak.path) and detail != "ignored":
        leak = replace(leak, confidence="medium" if leak.confidence == "high" else "low")
    return replace(leak, detail=detail)


def _git_files(root: Path, *which: str) -> set[str] | None:
    # A repository's config can name a file monitor, which is a program.
    arguments = ["-c", "core.fsmonitor=false", "ls-files", "-z", *which]
    try:
        done = programs.run("git", arguments, root, programs.Deadline(60))
    except (KemoryError, OSError):
        return None
    return None if done.returncode else set(done.stdout.split("\0"))
