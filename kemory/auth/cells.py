"""The hosted service's regions. One sign-in works in all of them."""

from kemory.auth.environments import BUILT_IN

KNOWN_CELLS = {"zurich": BUILT_IN["prod"].url, "mumbai": BUILT_IN["india"].url}


def known_cell(url: object) -> str | None:
    """The cell's URL if `url` is exactly that: https, with no port, user, path or query."""
    exact = url.removesuffix("/").lower() if isinstance(url, str) and url.isascii() else None
    return exact if exact in KNOWN_CELLS.values() else None


def is_known_cell(url: object) -> bool:
    return known_cell(url) is not None
