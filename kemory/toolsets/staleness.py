"""Noticing that the files which a memory names have changed since it was written.

The stamps are kept in the memory's metadata, so any vault can hold them.
"""

import os
import stat
import zlib
from itertools import islice

from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from kemory.project import Project
    from kemory.vault.interface import Json, Memory

KEY = "file_stamps"
MAX_FILES = 20
MAX_FILE_BYTES = 1_000_000
HOOK_BYTES = 2_000_000
_COMMAND_BYTES = 500_000_000
_BYTES_PER_LOOK = 5_000  # What looking at a file counts for, so that their number is bounded too.
_MAX_NAMES = 500

_QUOTED = r"[`\"]([^`\"\n]{1,300})[`\"]"
# The first takes `app/[id]/page.tsx` whole; the second finds a path within Chinese or a link.
_WORDS = (r"[^\s`\"'*,;:#<>]+", r"(?a)(?:\b[A-Za-z]:)?[\w@+~./\\-]+")


def stamps(content: str, metadata: Json, namespace: str | None, project: Project) -> Json | None:
    """The present state of the project's files that a memory names, if it names any."""
    if not is_of(project, namespace):
        return None
    listed = metadata.get("files")
    names = [*(listed if isinstance(listed, list) else [listed]), *_names_in(content)]
    unique = dict.fromkeys(name for name in names if isinstance(name, str))
    found: dict[str, Json] = {}
    for name in islice(unique, _MAX_NAMES):
        for base in (project.root, os.getcwd()):
            path = _inside(project.root, os.path.join(base, name.replace("\\", "/")))
            if path and len(found) < MAX_FILES and (stamp := _stamp(project.root, path)):
                found[stamp["path"]] = stamp
                break
    return {"project": _mark_of(project.key), "files": list(found.values())} if found else None


def is_of(project: Project, namespace: str | None) -> bool:
    """What is personal holds in every project, so its README.md is no particular one."""
    filed_under = records.project_for(namespace or project.namespace, project)
    return bool(project.name) and filed_under == project.key


def without_stamps(memory: Memory) -> Memory:
    metadata = memory.get("metadata")
    if not isinstance(metadata, dict) or KEY not in metadata:
        return memory
    return memory | {"metadata": {name: metadata[name] for name in metadata if name != KEY}}


def stamped_paths(memory: Memory) -> list[str]:
    return [stamp["path"] for stamp in _stamps_in(memory)[1]]


def marked(memories: list[Memory], project: Project) -> list[Memory]:
    return list(map(Checker(project).mark, memories))


class Checker:
    """Compares stamps with the files, until it has read `budget` bytes."""

    def __init__(self, project: Project, budget: int = _COMMAND_BYTES) -> None:
        self._project = project
        self._budget = budget
        self._checksums: dict[str, int | None] = {}

    def mark(self, memory: Memory) -> Memory:
        """The memory as it is shown: without stamps, and with `stale_files` if there are any."""
        if not self._project.root:  # On a server, which leaves it to the client.
            return memory
        stale = [stamp["path"] for stamp in self._stamps_of(memory) if self._differs(stamp)]
        return without_stamps(memory) | ({"stale_files": stale} if stale else {})

    def _stamps_of(self, memory: Memory) -> list[Json]:
        mark, found = _stamps_in(memory)
        is_here = found and mark in [_mark_of(key) for key in self._project.keys]
        return found if is_here and is_of(self._project, memory.get("namespace")) else []

    def _differs(self, stamp: Json) -> bool:
        root = self._project.root
        path = self._budget > 0 and _inside(root, os.path.join(root, stamp["path"]))
        if not path:
            return False
        self._budget -= _BYTES_PER_LOOK
        state = _size_and_time(path)
        if state is None or state[0] > 2 * MAX_FILE_BYTES:  # More than CRLF could have added.
            return True
        if state == (stamp.get("size"), stamp.get("modified")):
            return False
        if path not in self._checksums:
            self._budget -= state[0]
            self._checksums[path] = _checksum(root, path)
        return self._checksums[path] != stamp.get("crc")


def _stamps_in(memory: Memory) -> tuple[object, list[Json]]:
    """With their project's mark. Metadata may come from an import, so it can hold anything."""
    metadata = memory.get("metadata")
    given = metadata.get(KEY) if isinstance(metadata, dict) else None
    if not isinstance(given, dict) or not isinstance(given.get("files"), list):
        return None, []
    files = (one for one in given["files"][:MAX_FILES] if isinstance(one, dict))
    return given.get("project"), [one for one in files if isinstance(one.get("path"), str)]


def _names_in(content: str) -> Iterator[str]:
    import re  # Hooks only check stamps.

    yield from re.findall(_QUOTED, content)
    for pattern in _WORDS:
        for word in re.findall(pattern, content):
            name = word.lstrip("([@").rstrip(".!?)]")
            # A plain word such as "build" is prose, even if a script has that name.
            if "." in name or "/" in name or "\\" in name or re.fullmatch(r"[A-Z]\w+file", name):
                yield name


def _stamp(root: str, path: str) -> Json | None:
    state = _size_and_time(path)
    if state is None or state[0] > MAX_FILE_BYTES or (crc := _checksum(root, path)) is None:
        return None
    relative = os.path.relpath(path, root).replace(os.sep, "/")
    return {"path": relative, "crc": crc, "size": state[0], "modified": state[1]}


def _inside(root: str, path: str) -> str | None:
    path = os.path.normpath(path)
    folded, top = os.path.normcase(path), os.path.normcase(os.path.join(root, ""))
    return path if folded.startswith(top) and not folded.startswith(f"{top}.git{os.sep}") else None


def _size_and_time(path: str) -> tuple[int, int] | None:
    """Of a regular file. In microseconds, which a server in JavaScript can still hold exactly."""
    try:
        found = os.stat(path)
    except OSError, ValueError:
        return None
    return (found.st_size, found.st_mtime_ns // 1000) if stat.S_ISREG(found.st_mode) else None


def _checksum(root: str, path: str) -> int | None:
    if not _inside(root, os.path.realpath(path)):
        return None
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return None
    return zlib.crc32(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))


def _mark_of(project_key: str) -> int:
    """A number, since redaction may take a key for a secret."""
    return zlib.crc32(project_key.encode(errors="replace"))
