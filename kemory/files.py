"""Writing a file so that a crash or a full disk leaves the old one or the new one."""

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_TEMPORARY = ".kemory-tmp"
# Seconds. Windows refuses to replace a file while a client or a virus scanner has it open.
_RETRY_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5) if os.name == "nt" else ()


def write_atomic(
    path: str | os.PathLike[str],
    content: bytes | Iterable[bytes],
    mode: int = 0o600,
    *,
    owner: tuple[int, int] | None = None,
    check: Callable[[], None] = lambda: None,
    disposable: bool = False,
) -> None:
    """Replace the file at `path`, or the one that it links to.

    `check` runs at the last moment, and calls the replacement off by raising. What is
    `disposable` is not worth a wait for the disk, nor a look through its folder for leftovers.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    if not disposable:
        remove_leftovers(target, older_than=3600)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}{_TEMPORARY}")
    try:
        with open(temporary, "xb", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            if not disposable:
                os.fsync(file.fileno())
            made = os.fstat(file.fileno())
        if owner and owner != (made.st_uid, made.st_gid):
            os.chown(temporary, *owner)
        os.chmod(temporary, mode)
        for pause in (*_RETRY_PAUSES, None):
            check()
            try:
                os.replace(temporary, target)
                return
            except PermissionError:
                if pause is None:
                    raise
                time.sleep(pause)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)


def remove_if_there(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass  # Gone, or open on Windows.


def damaged_name(path: str) -> str:
    """Where to keep a damaged file of ours before it is replaced."""
    stem, ending = os.path.splitext(path)
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    return f"{stem}.damaged-{moment}-{os.urandom(2).hex()}{ending}"


def keep_damaged(path: str) -> str:
    kept = damaged_name(path)
    with open(path, "rb") as file:
        write_atomic(kept, file)
    return kept


def remove_leftovers(path: str | os.PathLike[str], older_than: float | None = None) -> None:
    """Delete what killed writers of `path` left. Without a lock, give an age in seconds."""
    folder, name = os.path.split(path)
    try:
        for entry in os.listdir(folder):
            if entry.endswith(_TEMPORARY) and entry.rsplit(".", 2)[0] == f".{name}":
                leftover = os.path.join(folder, entry)
                if older_than is None or abs(time.time() - os.path.getmtime(leftover)) > older_than:
                    os.unlink(leftover)
    except OSError:
        pass  # Tidying up must not stop the write; the next one tries again.
