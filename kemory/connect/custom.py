"""The files named with `--config`, remembered so that `uninstall` finds them again."""

import json
import os
from dataclasses import replace
from pathlib import Path

from kemory import files, paths
from kemory.connect import locations, shapes, status
from kemory.connect.host import Host, Server
from kemory.editing.document import read_document
from kemory.editing.undo import state_name
from kemory.errors import KemoryError

FOLDER = "configs"


def host(file: Path, like: Host | None = None) -> Host:
    """The entry alone, in that file: shaped as `like` wants it, else as the file's others are."""
    file = file.expanduser().absolute()
    if like:
        return Host("custom", file.name, replace(like.server, file=(file,)))
    return Host("custom", file.name, Server((file,), *shapes.guess(read_document(file))))


def track(host: Host, like: str = "") -> None:
    """Remember the host's file for as long as it holds an entry of ours."""
    file = locations.choose(host.server.file)
    record = Path(paths.state(FOLDER, f"{state_name(Path(os.path.realpath(file)))}.json"))
    if status.launched(host):
        paths.private_folder(FOLDER)
        files.write_atomic(record, json.dumps({"file": str(file), "like": like}).encode())
    else:
        record.unlink(missing_ok=True)


def records() -> list[Path]:
    return sorted(Path(paths.state(FOLDER)).glob(f"{'[0-9a-f]' * 16}-*.json"))


def recalled(record: Path) -> tuple[Path, str]:
    """The file, and the id of the client that it is shaped like."""
    try:
        row = json.loads(record.read_bytes())
        return Path(row["file"]), row["like"]
    except ValueError, LookupError, TypeError:
        raise KemoryError(
            f"{record} is damaged. Delete it, and run `kemory disconnect --config FILE` for the "
            "file that it is named after."
        ) from None
