"""Whether the `code` extra is installed."""

from importlib.util import find_spec

from kemory.errors import MissingExtra


def require(*more: str) -> None:
    if not all(map(find_spec, ("pathspec", "tree_sitter", "tree_sitter_python", *more))):
        raise MissingExtra("code", "Code search")
