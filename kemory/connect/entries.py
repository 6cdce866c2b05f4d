"""Our MCP entry in a client's map of servers."""

from typing import Any

from kemory.connect import commands, templates
from kemory.connect.commands import Invocation
from kemory.connect.host import Server
from kemory.editing.base import lookup
from kemory.editing.document import Document, KeyPath
from kemory.errors import KemoryError


def _render(server: Server, argv: list[str], name: str = "kemory") -> Any:
    values = {"program": argv[0], "arguments": argv[1:], "argv": argv, "name": name}
    return templates.fill(server.entry, values)


def places(server: Server, document: Document) -> dict[str, KeyPath]:
    """Where each entry is, by its name, whether the client keeps a map or a list."""
    servers = document.get(tuple(server.at))
    if server.listed and isinstance(servers, list):
        slot = templates.slots(server.entry)["name"]
        return {str(lookup(item, slot)): (*server.at, n) for n, item in enumerate(servers)}
    return {name: (*server.at, name) for name in servers} if isinstance(servers, dict) else {}


def find(server: Server, document: Document, env: str | None = None) -> dict[str, list[str]]:
    """What each entry of ours launches, by its name."""
    launched = {
        name: _argv(server, document.get(at)) for name, at in places(server, document).items()
    }
    return {
        name: argv
        for name, argv in launched.items()
        if (call := commands.server_call(argv)) and call.serves(env)
    }


def put(server: Server, invocation: Invocation, document: Document) -> None:
    name = invocation.server_name
    if server.expands and any(server.expands in word for word in invocation.serve):
        raise KemoryError(
            f"{document.path} would treat the {server.expands} in kemory's path as shell syntax. "
            "Install kemory, and keep its state, in a folder without one."
        )
    entry = _render(server, invocation.serve, name)
    present = places(server, document)
    if name not in find(server, document):
        # One that the user renamed is still ours: a second would offer every tool twice.
        renamed = next(iter(find(server, document, invocation.environment.name)), None)
        if renamed is None or invocation.name:
            if name in present and document.get(present[name]) is not None:
                raise KemoryError(
                    f"{document.path} has a server named {name!r} that does not launch kemory. "
                    "Rename or remove it, then connect again."
                )
            if server.listed:
                document.append(tuple(server.at), entry)
            else:
                document.set((*server.at, name), entry)
            return
        name = renamed
    for placeholder, slot in templates.slots(server.entry).items():
        if placeholder != "name":
            document.set((*present[name], *slot), lookup(entry, slot))


def remove(server: Server, env: str | None, name: str | None, document: Document) -> None:
    """Remove our entries for `env`, and the one called `name` whatever it serves."""
    matching = find(server, document, env)
    for found in find(server, document):
        if found in matching or found == name:
            remove_named(server, found, document)


def remove_named(server: Server, name: str, document: Document) -> None:
    if name in find(server, document):
        document.remove(places(server, document)[name])
        document.prune(tuple(server.at))


def _argv(server: Server, entry: Any) -> list[str]:
    at = {name: lookup(entry, path) for name, path in templates.slots(server.entry).items()}
    argv = at["argv"] if "argv" in at else at.get("arguments")
    if not isinstance(argv, list):
        return []
    argv = argv if "argv" in at else [at.get("program"), *argv]
    return argv if all(isinstance(word, str) for word in argv) else []
