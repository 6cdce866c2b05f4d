"""One change to a sign-in at a time, across threads and processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from kemory import paths
from kemory.errors import Unavailable

_PATIENCE = 30  # Seconds: longer than the requests of one refresh may take.


@contextmanager
def held(name: str) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(os.path.join(paths.private_folder("locks"), f"sign-in-{name}"))
    try:
        lock.acquire(timeout=_PATIENCE, poll_interval=0.02)
    except filelock.Timeout:
        raise Unavailable("Another kemory process is renewing the sign-in. Try again.") from None
    try:
        yield
    finally:
        lock.release()
