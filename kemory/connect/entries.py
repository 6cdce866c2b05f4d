"""Our MCP entry in a client's map of servers."""

from typing import Any

from kemory.connect import commands, templates
from kemory.connect.commands import Invocation
from kemory.connect.registry import Server
from kemory.editing.base import lookup
from kemory.editing.document import Document
from kemory.errors import KemoryError


def render(server: Server, argv: list[str]) -> Any:
    return templates.fill(server.entry, {"program": argv[0], "arguments": argv[1:], "argv": argv})


def find(server: Server, document: Document, env: str | None = None) -> dict[str, list[str]]:
    """What each entry of ours launches, by its name."""
    servers = document.get(tuple(server.at))
    if not isinstance(servers, dict):
        return {}
    launched = {name: _argv(server, entry) for name, entry in servers.items()}
    return {
        name: argv
        for name, argv in launched.items()
        if (call := commands.server_call(argv)) and call.serves(env)
    }


def put(server: Server, invocation: Invocation, document: Document) -> None:
    name = invocation.environment.server_name
    entry = render(server, invocation.serve)
    if name not in find(server, document):
        # One that the user renamed is still ours: a second would offer every tool twice.
        renamed = next(iter(find(server, document, invocation.environment.name)), None)
        if renamed is None:
            if document.get((*server.at, name)) is not None:
                raise KemoryError(
                    f"{document.path} has a server named {name!r} that does not launch kemory. "
                    "Rename or remove it, then connect again."
                )
            document.set((*server.at, name), entry)
            return
        name = renamed
    for slot in templates.slots(server.entry).values():
        document.set((*server.at, name, *slot), lookup(entry, slot))


def remove(server: Server, env: str | None, name: str | None, document: Document) -> None:
    """Remove our entries for `env`, and the one called `name` whatever it serves."""
    matching = find(server, document, env)
    for found in find(server, document):
        if found in matching or found == name:
            document.remove((*server.at, found))
            document.prune(tuple(server.at))


def _argv(server: Server, entry: Any) -> list[str]:
    at = {name: lookup(entry, path) for name, path in templates.slots(server.entry).items()}
    argv = at["argv"] if "argv" in at else at.get("arguments")
    if not isinstance(argv, list):
        return []
    argv = argv if "argv" in at else [at.get("program"), *argv]
    return argv if all(isinstance(word, str) for word in argv) else []
