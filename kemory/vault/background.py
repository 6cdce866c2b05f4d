"""Starting the short-lived child that does a remote vault's network work, so nobody waits."""

import os

from kemory import paths, settings
from kemory.auth import account
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment

_CHILD = "kemory.vault.sync"
_THROWAWAY_MACHINE = ("KEMORY_FOREGROUND", "CI", "GITHUB_ACTIONS")


def wake(environment: Environment, *, from_hook: bool = False) -> None:
    """Have the outbox delivered and the brief refreshed.

    On a throwaway machine nothing outlives a hook, so there the hook waits for the child.
    """
    if environment.is_embedded or not account.current(environment).signed_in:
        return
    from kemory import detach

    if from_hook and any(map(settings.switch, _THROWAWAY_MACHINE)):
        detach.start(_CHILD, environment.name).wait()
    else:
        detach.start_soon(_CHILD, environment.name)


def wake_if_pending(environment: Environment) -> None:
    from kemory.vault import database, outbox

    if not os.path.exists(paths.state(database.FILE_NAME)):
        return
    try:
        local = database.Database()
        try:
            is_pending = outbox.Outbox(local, account.current(environment)).next_due() is not None
        finally:
            local.close()
    except KemoryError:
        return  # A remote vault stays usable when the local file is not.
    if is_pending:
        wake(environment)
