"""Deleting the plans, undo records and backups of checkouts that are gone."""

import json
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kemory import files, paths
from kemory.editing.undo import state_name

_KEPT_SECONDS = 30 * 86_400  # After its last plan. It may only have been moved for a while.
_FOLDERS = ("backups", "locks", "undo", "patches")  # Each names its entries after a path.
_LEDGER = ".touched.json"
_DAMAGE = (ValueError, LookupError, TypeError)


def remember(root: Path, names: Iterable[str]) -> None:
    """Note which files a patch may touch: a backup's name does not tell whose it is."""
    file, touched = Path(paths.private_folder("patches"), state_name(root) + _LEDGER), set(names)
    with suppress(OSError, *_DAMAGE):
        touched.update(map(str, json.loads(file.read_bytes())["files"]))
    ledger = {"root": str(root), "device": root.stat().st_dev, "files": sorted(touched)}
    files.write_atomic(file, json.dumps(ledger).encode())


def forget_deleted_checkouts() -> None:
    for file in Path(paths.state("patches")).glob(f"*{_LEDGER}"):
        with suppress(OSError, *_DAMAGE):  # In doubt, all is kept.
            ledger = json.loads(file.read_bytes())
            root, is_old = Path(ledger["root"]), file.stat().st_mtime < time.time() - _KEPT_SECONDS
            if is_old and _is_deleted(root, ledger["device"]):
                touched = map(Path, ledger["files"])
                places = {part for path in touched for part in (path, *path.parents)}
                _delete({state_name(root / place) for place in {*places, Path()}})


def _is_deleted(root: Path, device: int) -> bool:
    """Missing from the very drive that held it. An unplugged drive is missing itself."""
    for folder in (root, *root.parents):
        with suppress(FileNotFoundError):
            return folder.stat().st_dev == device and folder != root
    return False


def _delete(names: set[str]) -> None:
    digests = {name.partition("-")[0] for name in names}
    for folder in _FOLDERS:
        for entry in sorted(Path(paths.state(folder)).glob("*")):
            if entry.name.partition("-")[0] not in digests:
                continue
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
