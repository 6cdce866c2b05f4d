"""Where records are kept."""

from __future__ import annotations

from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import Vault


def open_vault(
    environment: Environment, project: Project | None = None, author: str = "cli"
) -> Vault:
    """The environment's vault, as `author` sees it from `project` (by default, this folder's)."""
    from kemory.project import find
    from kemory.vault.database import Database
    from kemory.vault.embedded import EmbeddedVault

    if not environment.is_embedded:
        raise KemoryError(f"{environment.name} is a remote vault. Use --env embedded.")
    return EmbeddedVault(Database(), project or find(), author)
