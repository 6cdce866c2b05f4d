"""The only code that writes other programs' files."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kemory import files, paths
from kemory.editing import diff
from kemory.editing.base import MAX_BYTES, refusal
from kemory.editing.undo import History, Transform, make_folders, remove_folders, state_name
from kemory.errors import Conflict

BACKUPS_PER_FILE = 5
ATTEMPTS = 10
LOCK_SECONDS = 30
_WINDOWS_IN_USE = (5, 32)  # Replacing an open file is "access denied"; deleting it, "in use".


@dataclass(frozen=True)
class Edit:
    """`change` maps a file's bytes to the wanted bytes; None is no file.

    It must be pure, as it may run more than once. `undo` marks the removal of something that an
    earlier edit added: once the last of ours is gone, the file is as it first was. An edit that
    is not `ours` is made for the user, and no later `undo` takes it out.
    """

    path: Path
    change: Transform
    undo: bool = False
    ours: bool = True
    new_mode: int = 0o600


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None
    after: bytes | None

    @property
    def changed(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        return diff.render(str(self.path), self.before, self.after) if self.changed else ""


class _ChangedMeanwhile(Exception):
    pass


def preview(edit: Edit) -> Change:
    """What `apply` would do. Writes nothing."""
    with _refusing(edit.path):
        target = _target(edit.path)
        before = _read(edit.path)
        if edit.undo:
            after = History.load(target).removal(edit.path, before, edit.change)
        else:
            after = edit.change(before)
        if after != before:
            _require_writable(edit.path, target)
        return Change(edit.path, before, after)


def apply(edit: Edit) -> Change:
    target = _target(edit.path)
    with _refusing(edit.path), locked(target, f"editing {edit.path}"):
        return _apply_locked(edit, target)


@contextmanager
def locked(path: Path, doing: str) -> Iterator[None]:
    """Keep other kemory processes from a real path."""
    from filelock import FileLock, Timeout

    lock = Path(paths.private_folder("locks"), f"{state_name(path)}.lock")
    try:
        with FileLock(lock, timeout=LOCK_SECONDS, mode=0o600):
            yield
    except Timeout:
        raise Conflict(
            f"Another kemory is still {doing}. Try again when it has finished."
        ) from None


def _apply_locked(edit: Edit, target: Path) -> Change:
    files.remove_leftovers(target)
    for _ in range(ATTEMPTS):
        change = preview(edit)
        if not change.changed:
            return change
        history = History.load(target)
        if change.before is not None:
            _back_up(target, change.before)
        if edit.ours:
            history.note(edit.path, change.before, change.after, edit.undo)
        try:
            _write(change, target, edit.new_mode)
        except _ChangedMeanwhile:
            continue
        if edit.ours:
            history.close(change.after)
        return change
    raise Conflict(f"{edit.path} keeps changing. Close the program that uses it and try again.")


def _write(change: Change, target: Path, new_mode: int) -> None:
    def check() -> None:
        if _read(change.path) != change.before:
            raise _ChangedMeanwhile

    check()
    if change.after is None:
        target.unlink()
        remove_folders(target.parent)
    elif change.before is None:
        make_folders(target.parent)
        files.write_atomic(target, change.after, new_mode, check=check)
    else:
        old = target.stat()
        mode, owner = stat.S_IMODE(old.st_mode), (old.st_uid, old.st_gid)
        files.write_atomic(target, change.after, mode, owner=owner, check=check)


def _back_up(target: Path, content: bytes) -> None:
    folder = Path(paths.private_folder("backups", state_name(target)))
    numbers = sorted(int(file.stem) for file in folder.glob("*.bak") if file.stem.isdecimal())
    backup = folder / f"{max(numbers, default=0) + 1}.bak"
    files.remove_leftovers(backup)
    files.write_atomic(backup, content)
    for number in numbers[: 1 - BACKUPS_PER_FILE]:
        (folder / f"{number}.bak").unlink(missing_ok=True)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read(path: Path) -> bytes | None:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise refusal(path, "it is not a regular file")
        if found.st_size > MAX_BYTES:
            raise refusal(path, f"it is larger than {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _require_writable(path: Path, target: Path) -> None:
    folder = next(parent for parent in target.parents if parent.exists())
    # On Windows, a folder's read-only flag does not stop writes.
    for place in (target,) if os.name == "nt" else (target, folder):
        # Root may write anywhere, so the mode is what tells us the user's wish.
        if place.exists() and not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
            step = "Make it writable, or make the change where the file is managed."
            raise refusal(path, f"{'it' if place == path else place} is read-only", step)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if getattr(error, "winerror", None) in _WINDOWS_IN_USE:
            step = "If a program has it open, close that program and try again."
            raise refusal(path, str(error.strerror).rstrip("."), step) from error
        where = f" ({error.filename})" if error.filename not in (None, str(path)) else ""
        raise refusal(path, f"{error.strerror or error}{where}") from error
