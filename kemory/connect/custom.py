"""The files named with `--config`, remembered so that `uninstall` finds them again."""

import json
import os
from dataclasses import replace
from pathlib import Path

from kemory import files, paths
from kemory.connect import locations, registry, status
from kemory.connect.registry import Host
from kemory.editing.undo import state_name

FOLDER = "configs"


def host(file: Path, like: Host | None = None) -> Host:
    """The entry alone, in that file: shaped as `like` wants it, else as the file's others are."""
    if not like:
        return registry.for_file(file)
    server = replace(like.server, file=(file.expanduser().absolute(),))
    return Host("custom", file.name, server)


def track(host: Host, like: str = "") -> None:
    """Remember the host's file for as long as it holds an entry of ours."""
    file = locations.choose(host.server.file)
    record = Path(paths.state(FOLDER, f"{state_name(Path(os.path.realpath(file)))}.json"))
    if status.launched(host):
        paths.private_folder(FOLDER)
        files.write_atomic(record, json.dumps({"file": str(file), "like": like}).encode())
    else:
        record.unlink(missing_ok=True)


def remembered() -> list[tuple[Path, str]]:
    """Each file, with the id of the client that it is shaped like."""
    records = sorted(Path(paths.state(FOLDER)).glob(f"{'[0-9a-f]' * 16}-*.json"))
    rows = [json.loads(record.read_bytes()) for record in records]
    return [(Path(row["file"]), row["like"]) for row in rows]
