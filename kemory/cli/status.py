"""`kemory` alone: where things stand, and the next step. It uses no network and sets nothing up."""

import os
from contextlib import closing

from kemory import __version__, paths, project
from kemory.auth import account, credentials
from kemory.auth.environments import Environment
from kemory.cli import output
from kemory.connect import locations, registry, status
from kemory.connect.status import Status
from kemory.text import count
from kemory.vault import outbox
from kemory.vault.database import FILE_NAME, Database


def show() -> None:
    environment = output.environment()
    clients = [status.of(host) for host in registry.load().values()]
    connected = [row.name for row in clients if _uses(row, environment)]
    others = [row.name for row in clients if row.installed and row.name not in connected]
    vault = paths.state(FILE_NAME) if environment.is_embedded else account.current(environment).url
    memories = _count(vault) if environment.is_embedded else None
    waiting = 0 if environment.is_embedded else _waiting(environment)
    here = project.find().name
    command, why = _next_step(environment, clients, memories)

    def render() -> None:
        place = locations.tilde(vault) if environment.is_embedded else vault
        held = "" if memories is None else f", {count(memories, 'memory', 'memories')}"
        batches = count(waiting, "batch", "batches")
        output.show(output.styled(f"kemory {__version__}", "bold"))
        output.facts(
            {
                "Vault": f"{environment.name} ({place}){held}",
                "Not sent yet": waiting and f"{batches} of prompts (see `kemory outbox`)",
                "Project": here or "none (not in a repository)",
                "Connected": ", ".join(connected) or "no client",
                "Not connected": ", ".join(others),
            }
        )
        output.note(output.styled("\nNext: ") + output.styled(command, "bold") + f"  ({why})")
        output.note("`kemory --help` lists every command.")

    where = {"version": __version__, "env": environment.name, "vault": vault, "project": here}
    state = {"memories": memories, "connected": connected, "not_connected": others}
    output.result(where | state | {"waiting": waiting, "next_step": command}, render)


def _uses(client: Status, environment: Environment) -> bool:
    """An entry that names no vault follows the default one."""
    return client.connected and environment.name in (client.environments or [environment.name])


def _count(vault: str) -> int:
    if not os.path.exists(vault):
        return 0
    return sum(row["count"] for row in output.vault().namespaces(all_projects=True))


def _waiting(environment: Environment) -> int:
    if not os.path.exists(paths.state(FILE_NAME)):
        return 0
    with closing(Database()) as database:
        groups = outbox.waiting(database)
    return sum(group["count"] for group in groups if group["environment"] == environment.name)


def _next_step(
    environment: Environment, clients: list[Status], memories: int | None
) -> tuple[str, str]:
    kemory = f"kemory --env {environment.name}" if output.options.env else "kemory"
    if any(row.error for row in clients):
        return f"{kemory} doctor", "a client's settings cannot be read"
    if not any(_uses(row, environment) for row in clients):
        return f"{kemory} connect", "gives your AI clients this memory"
    if not (
        environment.is_embedded or credentials.key_from_variable() or credentials.load(environment)
    ):
        return f"{kemory} login", "you are signed out"
    if memories == 0:
        return f'{kemory} remember "TEXT"', "or just work: your prompts are saved"
    return f"{kemory} context", "what a session here starts with"
