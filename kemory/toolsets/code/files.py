"""Which of a repository's files may be read, and reading them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from kemory import paths, reading, redaction, text
from kemory.errors import UsageError
from kemory.project import Project
from kemory.toolsets.code import folders, ignoring, tracking

MAX_BYTES = 1 << 20
OWN_IGNORE_FILE = ".kemoryignore"
IGNORE_FILES = (".gitignore", OWN_IGNORE_FILE)

NEVER = re.compile(
    r"""(?ix)
    (\.git|\.hg|\.svn|\.jj|\.ssh|\.gnupg|\.aws|node_modules|__pycache__)/?
    | \.env(rc)?([._-].*)? | .*\.env | \.dev\.vars
    | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials) | [._]netrc | id_(rsa|dsa|ecdsa|ed25519)[^.]*
    | credentials | \.?(credentials|secrets?)\.(json|ya?ml|toml|ini)
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|tfvars|tfstate(\.backup)?)
    """
)
_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def root_of(project: Project) -> str:
    if not project.root:
        raise UsageError("Code is searched on your own machine, not on a server.")
    home = os.path.realpath(os.path.expanduser("~"))
    if os.path.normcase(home + os.sep).startswith(os.path.normcase(os.path.join(project.root, ""))):
        raise UsageError(f"{project.root} is not a project. Run this inside a repository.")
    return project.root


def listed(root: str) -> list[str]:
    """The text files that may be read, relative to the root and with forward slashes."""
    return sorted(path for path, _ in walk(root) if decoded(read(root, path)) is not None)


def walk(root: str) -> Iterator[tuple[str, os.stat_result]]:
    """Binaries are among these. No link is followed: a target inside has a name of its own."""
    state, outer = os.path.realpath(paths.state()), ignoring.outer_rules(root)
    own: ignoring.Rules = ()  # Unlike git's rules, ours also hold for what it tracks.
    waiting = [("", os.path.realpath(root), outer, own, tracking.Checkout(), False)]
    while waiting:
        folder, place, rules, own, checkout, is_in_ignored = waiting.pop()
        with suppress(OSError), folders.opened(place) as (names, status_of):
            if place == state or (folder and "pyvenv.cfg" in names):
                continue
            if ".git/" in names or ".git" in names:  # The root, or a submodule.
                checkout = tracking.Checkout(folder, tracking.paths(place))
            for name in IGNORE_FILES:
                if name in names:
                    rules += ((folder, ignoring.text_of(os.path.join(place, name))),)
            if OWN_IGNORE_FILE in names:
                own += rules[-1:]
            for name, path, is_folder, is_ignored in _allowed(rules, folder, names):
                if (is_ignored := is_ignored or is_in_ignored) and (
                    not checkout.tracks(path) or ignoring.is_ignored(own, folder, name)
                ):
                    continue
                if is_folder:
                    below = place + os.sep + name[:-1]
                    waiting.append((path, below, rules, own, checkout, is_ignored))
                    continue
                try:
                    status = status_of(name)
                except OSError:
                    continue  # It has just gone.
                if status.st_size <= MAX_BYTES:
                    yield path, status


def read(root: str, path: str) -> bytes | None:
    full = os.path.join(root, path)
    try:
        with open(full, "rb", opener=lambda at, flags: os.open(at, flags | _OPEN_FLAGS)) as file:
            return file.read(MAX_BYTES)
    except OSError:
        return None


def decoded(content: bytes | None) -> str | None:
    """The text with plain line ends, or None for a binary."""
    if content is None:
        return None
    source = content.decode(reading.encoding(content), "replace")
    return None if "\0" in source else source.replace("\r\n", "\n").replace("\r", "\n")


def redacted(source: str) -> str:
    """Without its secrets, and with every line still at its number."""
    return redaction.redact(source, keep_lines=True)


@lru_cache(50_000)  # Every search asks again about every folder.
def _allowed(
    rules: ignoring.Rules, folder: str, names: folders.Names
) -> list[tuple[str, str, bool, bool]]:
    """Each with its path, whether it is a folder, and whether the rules ignore it."""
    return [
        (name, folder + name, name.endswith("/"), ignoring.is_ignored(rules, folder, name))
        for name in sorted(names)
        if not NEVER.fullmatch(name) and name == text.well_formed(name)
    ]
