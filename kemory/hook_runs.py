"""What hooks leave for `kemory doctor`: when each last ran, and the answer to its test run."""

import os

from kemory import paths

CHECK_VARIABLE = "KEMORY_HOOK_CHECK"
CHECK_PASSED = "kemory-hook-works"  # Hook commands always exit 0, so only output proves anything.


def note(agent: str, hook: str) -> None:
    file = paths.state(_prefix(agent) + hook)
    try:
        try:
            os.utime(file)
        except FileNotFoundError:
            paths.private_folder()
            os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass  # The hook's own work matters more.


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


def _prefix(agent: str) -> str:
    return f".ran-{agent}."
