"""What a client's files say about kemory. Only reads."""

from dataclasses import dataclass, field
from pathlib import Path

from kemory.connect import commands, entries, locations, plugins
from kemory.connect.registry import Host
from kemory.editing.document import Document, open_document
from kemory.errors import KemoryError


@dataclass
class Status:
    id: str
    name: str
    installed: bool
    automatic_memory: bool
    config: str
    connected: bool = False
    environments: list[str] = field(default_factory=list)
    error: str | None = None


def of(host: Host) -> Status:
    config = str(locations.choose(host.server.file))
    status = Status(host.id, host.name, host.is_installed(), host.automatic_memory, config)
    try:
        calls = [commands.server_call(argv) for argv in launched(host)]
    except (KemoryError, OSError) as error:
        status.error = str(error)
    else:
        status.connected = bool(calls)
        status.environments = sorted({call.env for call in calls if call and call.env})
    return status


def launched(host: Host, env: str | None = None) -> list[list[str]]:
    """The commands of the entries of ours that the client loads."""
    found = [
        argv
        for file in locations.candidates(host.server.file)
        for argv in entries.find(host.server, read(file), env).values()
    ]
    if host.plugin and has_plugin(host):
        found += launched(plugins.inside(host, host.plugin), env)
    return found


def has_plugin(host: Host) -> bool:
    plugin = host.plugin
    return bool(plugin and plugins.is_enabled(plugin, read(locations.choose(plugin.settings_file))))


def read(file: Path) -> Document:
    return open_document(file, file.read_bytes() if file.exists() else b"")
