"""Whether the packages of an optional feature are installed, without importing them."""

from importlib.util import find_spec

from kemory.errors import MissingExtra

_EXTRAS = {
    "code": ("Code search", "pathspec tree_sitter tree_sitter_python"),
    "models": ("Asking a model", "openai"),
    "server": ("kemory server", "fastapi limits mcp prometheus_client psycopg uvicorn"),
}


def require(extra: str, *more_modules: str) -> None:
    feature, modules = _EXTRAS[extra]
    if not all(map(find_spec, (*modules.split(), *more_modules))):
        raise MissingExtra(extra, feature)
