"""Deleting the plans, undo records and backups of checkouts that are gone."""

import json
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kemory import files, paths
from kemory.editing.undo import state_name

_KEPT_SECONDS = 30 * 86_400  # After its last plan. It may be on a drive that is only unplugged.
_FOLDERS = ("backups", "locks", "undo", "patches")  # Each names its entries after a path.


def remember(root: Path, names: Iterable[str]) -> None:
    """Note which files a patch may touch: a backup's name does not tell whose it is."""
    ledger = Path(paths.private_folder("patches"), f"{state_name(root)}.touched")
    touched = {*_read(ledger)[1], *names}
    files.write_atomic(ledger, json.dumps([str(root), *sorted(touched)]).encode())


def forget_deleted_checkouts() -> None:
    for ledger in Path(paths.state("patches")).glob("*.touched"):
        root, names = _read(ledger)
        with suppress(OSError):  # The next plan tries again.
            is_old = ledger.stat().st_mtime < time.time() - _KEPT_SECONDS
            if root and is_old and not os.path.exists(root):
                places = {part for name in names for part in (Path(name), *Path(name).parents)}
                _delete({state_name(root / place) for place in {*places, Path()}})


def _read(ledger: Path) -> tuple[str, list[str]]:
    try:
        root, *names = map(str, json.loads(ledger.read_bytes()))
    except (OSError, ValueError, TypeError):
        return "", []
    return root, names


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
