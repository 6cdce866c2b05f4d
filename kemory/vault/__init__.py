"""Where records are kept."""

from __future__ import annotations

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
        from kemory.vault import background
        from kemory.vault.remote import RemoteVault

        background.wake_if_pending(environment)
        return RemoteVault(environment, project or find(), author, command)

    from kemory.vault.database import Database
    from kemory.vault.embedded import EmbeddedVault

    return EmbeddedVault(Database(), project or find(), author)
