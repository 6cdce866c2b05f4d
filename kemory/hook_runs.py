"""What hooks leave for `kemory doctor`: when each last ran, and the answer to its test run."""

import os

from kemory import paths

CHECK_VARIABLE = "KEMORY_HOOK_CHECK"
CHECK_PASSED = "kemory-hook-works"  # Hook commands always exit 0, so only output proves anything.
_FOLDER = "hook-runs"


def note(agent: str, hook: str) -> None:
    file = paths.state(_FOLDER, f"{agent}.{hook}")
    try:
        try:
            os.utime(file)
        except FileNotFoundError:
            paths.private_folder(_FOLDER)
            os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass  # The hook's own work matters more.


def last(agent: str) -> dict[str, float]:
    """When each of the agent's hooks last ran, in seconds since the epoch."""
    try:
        files = sorted(os.listdir(paths.state(_FOLDER)))
    except FileNotFoundError:
        return {}
    return {
        name.removeprefix(f"{agent}."): os.path.getmtime(paths.state(_FOLDER, name))
        for name in files
        if name.startswith(f"{agent}.")
    }
