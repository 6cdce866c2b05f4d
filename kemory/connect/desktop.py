"""Claude Desktop writes its config back from memory, so it is edited only while closed."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kemory import files, paths
from kemory.connect import locations, registry
from kemory.errors import KemoryError

if TYPE_CHECKING:
    import psutil

ID = "claude-desktop"
_CONFIG = "claude_desktop_config.json"
# Never the image name: Claude Code is claude.exe too, and on macOS claude.app.
_MACOS = re.compile(r"(.*/Claude\.app)/Contents/MacOS/Claude")
_WINDOWS = re.compile(r"(?i).*/AnthropicClaude/app-[^/]+/claude\.exe")
_MSIX = re.compile(r"(?i).*/WindowsApps/Claude_[^/]*_([^/_]+)/(?:app/)?claude\.exe")
_QUIT_SECONDS = 15
_START_SECONDS = 5
_PASSED_ON = ("PATH", "KEMORY_HOME", "KEMORY_ENV", "KEMORY_URL", "KEMORY_ENVIRONMENTS_FILE")


@dataclass(frozen=True)
class App:
    processes: list[psutil.Process]
    opener: list[str]
    runs_us: bool  # This command is in the app's own terminal, and would end with it.

    def quit(self) -> None:
        import psutil

        for process in self.processes:
            with suppress(psutil.Error):
                process.terminate()
        if not self.has_quit(_QUIT_SECONDS):
            raise KemoryError("It did not quit. Quit it yourself, then run this again.")

    def has_quit(self, seconds: float = _START_SECONDS) -> bool:
        return _within(seconds, lambda: not any(map(_is_alive, self.processes)))

    def reopen(self) -> bool:
        null = subprocess.DEVNULL
        try:
            subprocess.Popen(
                self.opener,
                cwd=Path.home(),
                stdin=null,
                stdout=null,
                stderr=null,
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
        except OSError:
            return False
        return _within(_START_SECONDS, lambda: running() is not None)


# Returns if the app may be quit, and raises a KemoryError that says why not.
Consent = Callable[[App], None]


def refuse(_app: App) -> None:
    raise KemoryError(
        "It is running, and would undo the edit. Quit it and run this again, "
        "or pass --yes to have it quit and reopened."
    )


def holding(changed: Iterable[str]) -> App | None:
    """The running app, if one of these files is its config."""
    named = {os.path.realpath(file) for file in changed if Path(file).name == _CONFIG}
    if not named:
        return None
    configs = locations.candidates(registry.load()[ID].server.file)
    return running() if named & set(map(os.path.realpath, configs)) else None


def running() -> App | None:
    import psutil

    psutil.process_iter.cache_clear()  # Or it gives the program that a process once ran.
    found = [one for one in psutil.process_iter(["exe"]) if _is_app(one.info["exe"] or "")]
    found = [one for one in found if _shares_our_home(one) and _is_alive(one)]
    for first in found:
        with suppress(psutil.Error):
            if first.parent() not in found:  # On Windows its helpers run the same file.
                runs_us = any(parent in found for parent in psutil.Process().parents())
                return App(found, _opener(first), runs_us)
    return None


def continue_in_terminal() -> None:
    """Run this same command line in a window of macOS's Terminal."""
    variables = [f"{name}={os.environ[name]}" for name in _PASSED_ON if name in os.environ]
    command = ["/usr/bin/env", *variables, sys.executable, "-P", "-m", "kemory", *sys.argv[1:]]
    script = os.path.join(paths.private_folder(), "continue.command")
    lines = ["#!/bin/sh", '/bin/rm -f "$0"', f"cd {shlex.quote(os.getcwd())} || exit"]
    files.write_atomic(script, os.fsencode("\n".join([*lines, shlex.join(command), ""])), 0o700)
    if subprocess.run(["open", "-a", "Terminal", script], capture_output=True).returncode:
        raise KemoryError("Terminal did not open. Open it yourself, and run this command there.")


def _is_app(program: str) -> bool:
    return any(kind.fullmatch(program.replace("\\", "/")) for kind in (_MACOS, _WINDOWS, _MSIX))


def _shares_our_home(process: psutil.Process) -> bool:
    """Another user's copy, or one with another home folder, has a config of its own."""
    import psutil

    try:
        if process.username() != psutil.Process().username():
            return False
    except psutil.Error:
        return False
    with suppress(psutil.Error):
        if home := process.environ().get("USERPROFILE" if os.name == "nt" else "HOME"):
            return Path(home).resolve() == Path.home().resolve()
    return True


def _opener(process: psutil.Process) -> list[str]:
    program = process.exe()
    if package := _MSIX.fullmatch(program.replace("\\", "/")):
        return ["explorer.exe", rf"shell:AppsFolder\Claude_{package[1]}!Claude"]
    if locations.SYSTEM == "macos" and (bundle := _MACOS.fullmatch(program)):
        return ["open", bundle[1]]
    return [program, *process.cmdline()[1:]]


def _is_alive(process: psutil.Process) -> bool:
    import psutil

    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return met
