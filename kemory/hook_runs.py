"""Whether clients run our hooks: when each last ran, a test run, and who was disconnected."""

import os

from kemory import files, paths

CHECK_VARIABLE = "KEMORY_HOOK_CHECK"
CHECK_PASSED = "kemory-hook-works"  # Hook commands always exit 0, so only output proves anything.


def note(agent: str, hook: str) -> None:
    _touch(paths.state(_prefix(agent) + hook))


def last(agent: str) -> dict[str, float]:
    """When each of the agent's hooks last ran, in seconds since the epoch."""
    try:
        files = sorted(os.listdir(paths.state()))
    except FileNotFoundError:
        return {}
    return {
        name.removeprefix(_prefix(agent)): os.path.getmtime(paths.state(name))
        for name in files
        if name.startswith(_prefix(agent))
    }


def note_disconnected(agent: str) -> None:
    _touch(_disconnected(agent))


def note_connected(agent: str) -> None:
    files.remove_if_there(_disconnected(agent))


def is_disconnected(agent: str) -> bool:
    return os.path.exists(_disconnected(agent))


def _touch(file: str) -> None:
    try:
        try:
            os.utime(file)
        except FileNotFoundError:
            paths.private_folder()
            os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass  # The caller's own work matters more.


def _prefix(agent: str) -> str:
    return f".ran-{agent}."


def _disconnected(agent: str) -> str:
    return paths.state(f".disconnected-{agent}")
