"""Where kemory keeps things. Plain strings: pathlib is too slow an import for hooks."""

import os

VERIFIED_RULES = "verified-rules.json"
SHARED_MARKS = ".captured"


def state(*names: str) -> str:
    """A path in the state folder, which is `~/.kemory` unless `KEMORY_HOME` moves it."""
    folder = os.environ.get("KEMORY_HOME") or os.path.join("~", ".kemory")
    return os.path.join(os.path.abspath(os.path.expanduser(folder)), *names)


def private_folder(*names: str) -> str:
    """`state(*names)` as a folder that exists, each level created for this user alone."""
    for depth in range(len(names) + 1):
        os.makedirs(state(*names[:depth]), mode=0o700, exist_ok=True)
    return state(*names)


def shipped(*names: str) -> str:
    """A path in `hosts/` or `hooks/`: inside the package in a wheel, beside it in a checkout."""
    package = os.path.dirname(__file__)
    packed = os.path.join(package, "shipped")
    return os.path.join(packed if os.path.isdir(packed) else os.path.dirname(package), *names)
