"""What a file was before our edits, so that removing them brings back its very bytes."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kemory import files, paths
from kemory.editing.document import BadFile, open_document
from kemory.errors import KemoryError

Transform = Callable[[bytes | None], bytes | None]

# Top-level keys that a client requires beside our entry, and that mean nothing on their own.
BOILERPLATE = ("version", "$schema")


def state_name(path: Path) -> str:
    """What a real path is called among the locks, backups and undo records."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(path))).hexdigest()
    return f"{digest[:16]}-{path.name[-40:]}"


@dataclass
class History:
    """One file's latest run of edits by us, with none by anyone else in between."""

    target: Path
    created: bool = False  # This outlasts other people's edits.
    original: bytes | None = None
    left: list[str] = field(default_factory=list)  # Digests of what the file may now hold.

    @classmethod
    def load(cls, target: Path) -> History:
        try:
            head, _, original = _record(target).read_bytes().partition(b"\n")
            created, existed, left = json.loads(head)
        except OSError, ValueError, TypeError:
            return cls(target)
        return cls(target, created, original if existed else None, left)

    def note(self, name: Path, before: bytes | None, after: bytes | None, undo: bool) -> None:
        """Record a write that is about to happen. The record holds whether it does or not."""
        if _digest(before) in self.left:
            self.left = [_digest(before), _digest(after)]
        elif undo:
            self.original, self.left = after, [_digest(after)]
        else:
            self.original, self.left = before, [_digest(before), _digest(after)]
            # A file that someone else left blank is theirs, even if we once created it.
            self.created = self.created and not _is_blank(name, before)
        self.created |= before is None
        head = json.dumps([self.created, self.original is not None, self.left])
        paths.private_folder("undo")
        files.remove_leftovers(_record(self.target))
        files.write_atomic(_record(self.target), [head.encode(), b"\n", self.original or b""])

    def close(self, now: bytes | None) -> None:
        """Forget the file if nothing is left to undo."""
        if now is None or (now == self.original and not self.created):
            _record(self.target).unlink(missing_ok=True)

    def removal(self, name: Path, current: bytes | None, remove: Transform) -> bytes | None:
        """`remove(current)`, or what the file was if that amounts to the same.

        The data decides, so that removing one of several installs keeps the others.
        """
        rest = remove(current)
        if current is None:
            return rest
        if self.created and _is_blank(name, rest):
            return None
        if rest != current and _digest(current) in self.left:
            try:
                untouched = remove(self.original) == self.original
            except KemoryError:
                return rest
            if untouched and (rest is None or _equivalent(name, rest, self.original)):
                return self.original
        return rest


def make_folders(folder: Path) -> None:
    """Create a folder and its parents. Files share them, so each has a record of its own."""
    for level in reversed([folder, *folder.parents]):
        if not level.exists():
            paths.private_folder("undo")
            _record(level, "folder").touch(0o600)
            level.mkdir(exist_ok=True)


def remove_folders(folder: Path) -> None:
    """Delete the folders of our making that are now empty, from `folder` upwards."""
    for level in (folder, *folder.parents):
        if not _record(level, "folder").exists():
            return
        try:
            level.rmdir()
        except OSError:
            return
        _record(level, "folder").unlink(missing_ok=True)


def _record(path: Path, kind: str = "file") -> Path:
    return Path(paths.state("undo", f"{state_name(path)}.{kind}"))


def _digest(content: bytes | None) -> str:
    return "absent" if content is None else hashlib.sha256(content).hexdigest()


def _is_blank(name: Path, content: bytes | None) -> bool:
    """Whether a file holds neither data nor a comment."""
    return _equivalent(name, content, None) and not re.search(
        rb"#|/[/*]", re.sub(rb'"[^"\n]*"', b"", content or b"")
    )


def _equivalent(name: Path, rest: bytes | None, original: bytes | None) -> bool:
    try:
        now, then = (open_document(name, content or b"").data for content in (rest, original))
    except BadFile:  # Plain text, such as a file of instructions.
        return (rest or b"").split() == (original or b"").split()
    return _alike({k: v for k, v in now.items() if k in then or k not in BOILERPLATE}, then)


def _alike(a: Any, b: Any) -> bool:
    """Equality in which absent, null and empty containers are all one."""
    a, b = (None if value in ({}, []) else value for value in (a, b))
    if a == b:
        return True
    if isinstance(a, dict | None) and isinstance(b, dict | None):
        a, b = a or {}, b or {}
        return all(_alike(a.get(key), b.get(key)) for key in a.keys() | b.keys())
    return (
        isinstance(a, list)
        and isinstance(b, list)
        and len(a) == len(b)
        and all(map(_alike, a, b, strict=True))
    )
