"""What a client's files say about kemory. Only reads."""

from dataclasses import dataclass, field

from kemory.connect import commands, entries, locations, plugins, vendor
from kemory.connect.host import Host
from kemory.editing.document import read_document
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
    served_by: str | None = None  # The vendor's plugin, which counts as connected.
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
    if served := vendor.plugin_in(host):
        status.connected, status.served_by = True, served.description
        status.environments = sorted({*status.environments, vendor.PLUGIN_ENVIRONMENT})
    return status


def other_environments(host: Host, env: str) -> set[str]:
    """Those besides `env` that entries of ours name."""
    calls = map(commands.server_call, launched(host))
    return {call.env for call in calls if call and call.env and call.env != env}


def launched(host: Host, env: str | None = None) -> list[list[str]]:
    """The commands of the entries of ours that the client loads."""
    return [argv for _, argv in named(host, env)]


def named(host: Host, env: str | None = None) -> list[tuple[str, list[str]]]:
    """The same, each with its name."""
    found = [
        entry
        for file in locations.candidates(host.server.file)
        if file.exists()  # Or an absent client's format would cost its parser's import.
        for entry in entries.find(host.server, read_document(file), env).items()
    ]
    if host.plugin and has_plugin(host):
        found += named(plugins.inside(host, host.plugin), env)
    return found


def has_plugin(host: Host) -> bool:
    plugin = host.plugin
    return bool(
        plugin and plugins.is_enabled(plugin, read_document(locations.choose(plugin.settings_file)))
    )
