"""The files that git tracks, read from its index (see `man gitformat-index`) without running it."""

import os
import re
import struct
from typing import NamedTuple

from kemory import project
from kemory.toolsets.code import ignoring

_HEADER = struct.Struct(">4sII")
_STATUS_BYTES = 40  # An entry has these, a hash, flags and its path.
_HAS_MORE_FLAGS = 0x40
_MAX_PATH = 4096

_known: dict[str, tuple[object, frozenset[str]]] = {}


class Checkout(NamedTuple):
    folder: str = ""  # From the repository's root, with a slash at the end.
    paths: frozenset[str] = frozenset()

    def tracks(self, path: str) -> bool:
        return path.removeprefix(self.folder) in self.paths


def paths(root: str) -> frozenset[str]:
    """With the folders that hold them, whose names end in a slash. Empty if it is unreadable."""
    git = os.path.join(root, ".git")
    git = os.path.join(root, ignoring.text_of(git).removeprefix("gitdir:").strip() or git)
    if not os.path.isfile(index := os.path.join(git, "index")):
        return frozenset()
    config = ignoring.text_of(os.path.join(project.common_git_folder(root), "config"))
    hash_bytes = 32 if re.search(r"(?im)^\s*objectformat\s*=\s*sha256", config) else 20
    try:
        status = os.stat(index)
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        if index not in _known or _known[index][0] != stamp:
            _known[index] = stamp, _read(index, hash_bytes)
        return _known[index][1]
    except OSError, ValueError, IndexError, struct.error:
        return frozenset()


def _read(index: str, hash_bytes: int) -> frozenset[str]:
    with open(index, "rb") as file:
        found = set(map(os.fsdecode, _names(file.read(), hash_bytes)))
    above = found
    while above := {path.rpartition("/")[0] for path in above} - {""}:
        found |= {f"{folder}/" for folder in above}
    return frozenset(found)


def _names(content: bytes, hash_bytes: int) -> list[bytes]:
    signature, version, count = _HEADER.unpack_from(content)
    if signature != b"DIRC" or version not in (2, 3, 4):
        return []
    names, name, start = [], b"", _HEADER.size
    for _ in range(count):
        flags = start + _STATUS_BYTES + hash_bytes
        at = flags + (4 if content[flags] & _HAS_MORE_FLAGS else 2)
        kept = b""
        if version == 4:  # It says how much to drop from the end of the path before.
            dropped = content[at] & 0x7F
            while content[at] & 0x80 and dropped < len(name):
                at += 1
                dropped = (dropped + 1) << 7 | content[at] & 0x7F
            kept, at = name[: len(name) - dropped], at + 1
        end = content.index(0, at)
        names.append(name := kept + content[at:end])
        if len(name) > _MAX_PATH:
            raise ValueError("The index is damaged.")
        start = end + (1 if version == 4 else 8 - (end - start) % 8)
    return names
