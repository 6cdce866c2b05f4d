"""Works out where an unknown client's config file keeps its servers, and what one looks like."""

from typing import Any

from kemory.editing.base import lookup
from kemory.editing.document import Document

_PLAIN = {"command": "{program}", "args": "{arguments}"}
# In order: the later keys are common words that can also mean something else.
_KNOWN: list[tuple[list[str], dict[str, Any]]] = [
    (["mcpServers"], _PLAIN),
    (["mcp_servers"], _PLAIN),
    (["context_servers"], _PLAIN),
    (["amp.mcpServers"], _PLAIN),
    (["mcp", "servers"], _PLAIN),
    (["servers"], {"type": "stdio"} | _PLAIN),
    (["mcp"], {"type": "local", "command": "{argv}"}),
]


def guess(document: Document) -> tuple[list[str], dict[str, Any], bool]:
    """The keys of the servers, the template of an entry, and whether they form a list."""
    for at, usual in _KNOWN:
        servers = lookup(document.data, tuple(at))
        if servers is None:  # In YAML, a key with nothing under it yet.
            return at, usual, False
        if isinstance(servers, dict):
            return at, _like(list(servers.values())) or usual, False
        if isinstance(servers, list) and all(_is_named(entry) for entry in servers):
            return at, {"name": "{name}"} | (_like(servers) or usual), True
    return *_KNOWN[0], False


def _is_named(entry: Any) -> bool:
    return isinstance(entry, dict) and "name" in entry


def _like(entries: list[Any]) -> dict[str, Any]:
    """The shape of the first entry that launches a program."""
    for entry in entries:
        if isinstance(entry, dict) and "command" in entry:
            kind = {key: entry[key] for key in ("type", "transport") if key in entry}
            return kind | ({"command": "{argv}"} if isinstance(entry["command"], list) else _PLAIN)
    return {}
