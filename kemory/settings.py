"""Settings from environment variables. One that makes no sense counts as unset."""

import os


def number(name: str, default: float) -> float:
    try:
        value = float(os.environ.get(name, ""))
    except ValueError:
        return default
    return value if 0 < value < 1e9 else default


def switch(name: str, default: bool = False) -> bool:
    value = os.environ.get(name, "").strip().lower()
    return value not in ("0", "false", "no", "off") if value else default


def hook_timeout() -> float:
    return number("KEMORY_HOOK_TIMEOUT", 2)


def debug(message: str) -> None:
    """Say what a hook did, or why not, if KEMORY_HOOK_DEBUG asks for it."""
    if switch("KEMORY_HOOK_DEBUG"):
        os.write(2, f"kemory hook: {message}\n".encode(errors="replace"))
