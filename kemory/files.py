"""Writing a file so that a crash or a full disk leaves the old one or the new one."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def write_atomic(
    path: str | os.PathLike[str], content: bytes | Iterable[bytes], mode: int = 0o600
) -> None:
    """Replace the file at `path`, or the one that it links to."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(temporary, mode)
        os.replace(temporary, target)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
