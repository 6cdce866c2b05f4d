"""Where records are kept."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import Vault


def open_vault(
    environment: Environment, project: Project | None = None, author: str = "cli", command: str = ""
) -> Vault:
    """The environment's vault, as `author` sees it from `project` (by default, this folder's).

    `command` tells a remote vault which command is asking.
    """
    from kemory.project import find

    if not environment.is_embedded:
        return _open_remote(environment, project or find(), author, command)

    from kemory.vault.database import Database
    from kemory.vault.embedded import EmbeddedVault

    return EmbeddedVault(Database(), project or find(), author)


def is_own_server(environment: Environment, command: str = "", timeout: float = 10) -> bool:
    """Asks the vault only if nothing on this machine has heard from it yet."""
    from kemory.auth import own_servers

    if own_servers.must_ask(environment):
        from kemory.vault.connection import Connection

        connection = Connection(environment, command=command)
        try:
            connection.find_out_if_own(timeout)
        finally:
            connection.close()
    return own_servers.serves(environment)


def _open_remote(environment: Environment, project: Project, author: str, command: str) -> Vault:
    from kemory.vault import background
    from kemory.vault.remote import RemoteVault

    background.wake_if_pending(environment)
    if not is_own_server(environment, command):
        return RemoteVault(environment, project, author, command)
    from kemory.vault.server import ServerVault

    return ServerVault(environment, project, author, command)
