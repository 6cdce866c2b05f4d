"""Git's ignore rules, read without running git: a repository's config can name programs to run."""

import os
import re
from contextlib import suppress
from functools import lru_cache

from pathspec import GitIgnoreSpec

from kemory import project

# Each file of rules as (its folder, its text), the weakest first.
Rules = tuple[tuple[str, str], ...]

_MAX_BYTES = 1 << 20
_EXCLUDES_FILE = r'(?im)^\s*(?:\[core\]\s*)?excludesfile\s*=\s*"?([^"#;\r\n]*)'


def outer_rules(root: str) -> Rules:
    """The user's own ignore file, and the checkout's `info/exclude`."""
    git = project.common_git_folder(root)
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    own = f"{settings}/git/ignore"
    for config in (f"{settings}/git/config", os.path.expanduser("~/.gitconfig"), f"{git}/config"):
        for named in re.findall(_EXCLUDES_FILE, text_of(config)):
            own = os.path.join(root, os.path.expanduser(named.strip()))
    return ("", text_of(own)), ("", text_of(f"{git}/info/exclude"))


def text_of(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(_MAX_BYTES).decode("utf-8-sig", "replace")
    return ""


def is_ignored(rules: Rules, folder: str, name: str) -> bool:
    """For an entry of a folder that is itself not ignored. Folders' names end in a slash."""
    for base, lines in reversed(rules):
        for regex, is_anchored, ignores in _patterns(lines):
            subject = folder[len(base) :] + name if is_anchored else name
            if match := regex.search(subject):
                # pathspec also matches whatever lies below a match, which git decides apart.
                is_of_parent = match.lastgroup and match.end() < len(subject)
                if not is_of_parent:
                    return ignores
    return False


@lru_cache(1024)
def _patterns(lines: str) -> list[tuple[re.Pattern[str], bool, bool]]:
    """The last, which wins, first."""
    found = []
    for line in reversed(lines.splitlines()):
        line = re.sub(r"/\*\*(?=/? *$)", "/**/*", line)  # What is inside, not the folder itself.
        with suppress(ValueError, re.error):  # Git skips a malformed line too.
            for pattern in GitIgnoreSpec.from_lines([line]).patterns:
                if pattern.include is not None and pattern.regex:
                    is_anchored = "/" in line.rstrip().removesuffix("/")
                    found.append((pattern.regex, is_anchored, pattern.include))
    return found
