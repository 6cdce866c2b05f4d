"""Running another program, for a limited time."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from kemory.errors import KemoryError, NotFound

Done = subprocess.CompletedProcess[str]


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._at = time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() >= self._at

    def cancel(self) -> None:
        self._at = 0


def find(program: str) -> str | None:
    """Never by way of the current folder, which is the repository that is being audited."""
    folders = (folder for folder in os.get_exec_path() if os.path.isabs(folder))
    endings = ("", ".exe", ".cmd")[os.name == "nt" :]
    places = (os.path.join(folder, program + ending) for folder in folders for ending in endings)
    return next(filter(None, map(shutil.which, places)), None)


def run(program: str, arguments: list[str], folder: Path, deadline: Deadline, **env: str) -> Done:
    if not (path := find(program)):
        raise NotFound(f"{program} is not installed")
    # Files, not pipes: a grandchild could hold a pipe open past the deadline.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            [path, *arguments],
            cwd=folder,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        try:
            while process.poll() is None:
                if deadline.has_passed():
                    raise KemoryError(f"it took over {deadline.seconds:g} s: raise --timeout")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
        finally:
            _end(process)
        out.seek(0)
        err.seek(0)
        said = (file.read().decode(errors="replace") for file in (out, err))
        return Done(arguments, process.returncode, *said)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()
