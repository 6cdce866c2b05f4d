"""Looking at a folder's entries. Every search does so for every folder, so it must be cheap."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

Names = tuple[str, ...]  # Of plain files, and of folders with a slash at the end.
Status = Callable[[str], os.stat_result]

# What is this young can change again without its times changing.
TICK_NS = 2_500_000_000
# These change a folder's times with its entries. FAT, and many a shared or cloud drive, do not.
_FILE_SYSTEMS = {"apfs", "btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_JUNCTION = 0x20000000  # In a reparse tag: a link of Windows.

_listed: dict[str, tuple[tuple[int, ...], Names]] = {}


@contextmanager
def opened(place: str) -> Iterator[tuple[Names, Status]]:
    """Its names, and what gives a file's status. No link is listed."""
    if sys.platform == "win32":  # Here a listing brings each status with it.
        entries = _entries(place)
        yield tuple(entries), lambda name: entries[name].stat(follow_symlinks=False)
        return
    handle = os.open(place, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield _names(place, handle), lambda name: os.lstat(name, dir_fd=handle)
    finally:
        os.close(handle)


def _names(place: str, handle: int) -> Names:
    settled, status = time.time_ns() - TICK_NS, os.fstat(handle)
    stamp = (status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_dev)
    earlier, names = _listed.get(place, (None, ()))
    if stamp != earlier or not _has_reliable_times(status.st_dev):
        names = tuple(_entries(handle))
        if status.st_ctime_ns <= settled:
            _listed[place] = stamp, names
    return names


def _entries(folder: str | int) -> dict[str, os.DirEntry[str]]:
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                found[entry.name] = entry
            elif entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                found[entry.name + "/"] = entry
    return found


def _is_junction(entry: os.DirEntry[str]) -> bool:
    return sys.platform == "win32" and bool(
        entry.stat(follow_symlinks=False).st_reparse_tag & _JUNCTION
    )


@cache
def _has_reliable_times(device: int) -> bool:
    import psutil

    mounted = {}
    with suppress(OSError):  # A sandbox may hide the list.
        mounted = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    for place, file_system in mounted.items():  # Of those in one place, the last hides the others.
        with suppress(OSError):
            if file_system in _FILE_SYSTEMS and os.stat(place).st_dev == device:
                return True
    return False
