"""What `kemory uninstall` does: leave every client, sign out, and perhaps delete our state."""

import glob
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from kemory import config, paths
from kemory.auth import credentials, environments
from kemory.auth.environments import Environment
from kemory.connect import custom, desktop, operations, registry, sign_in
from kemory.connect.operations import Outcome
from kemory.errors import KemoryError
from kemory.vault import database, outbox
from kemory.vault.search import model

_FOR_A_FILE = "[0-9a-f]" * 16 + "-*"  # See `undo.state_name`.
# Files, never whole folders: KEMORY_HOME may hold someone else's `backups` or `cache`.
_OURS = (
    *(database.FILE_NAME + ending for ending in ("", "-wal", "-shm", "-journal")),
    *(f"{name}.damaged-*" for name in ("vault", "config", "environments", "verified-rules")),
    "credentials-*.damaged-*",
    ".recovering/*",
    "locks/recovery",
    "continue.command",
    "default-env",
    "environments.json",
    "keyring.json",
    "last-account-*",
    "own-servers.json",
    "verified-rules.json",
    ".*.kemory-tmp",
    ".captured/*",
    f"backups/{_FOR_A_FILE}/*.bak",
    f"checkouts/{'[0-9a-f]' * 8}",
    f"{custom.FOLDER}/{_FOR_A_FILE}.json",
    f"code/{'[0-9a-f]' * 16}.db*",
    "code/embed.lock",
    "code/token-[0-9]*",
    ".disconnected-*",
    ".ran-*.*",
    "locks/embed",
    f"locks/{_FOR_A_FILE}.lock",
    "locks/rules",
    "locks/sign-in-*",
    "locks/sync-[0-9a-f][0-9a-f]*",
    f"patches/{_FOR_A_FILE}.json",
    f"undo/{_FOR_A_FILE}.file",
    f"undo/{_FOR_A_FILE}.folder",
)


def undelivered() -> dict[str, int]:
    """How many captured prompts have not reached each remote vault."""
    counts: dict[str, int] = {}
    if Path(paths.state(database.FILE_NAME)).exists():
        with closing(database.Database()) as local:
            for row in outbox.waiting(local):
                counts[row["environment"]] = counts.get(row["environment"], 0) + row["count"]
    return counts


def disconnect_everything(*, dry_run: bool, consent: desktop.Consent) -> list[Outcome]:
    """The outcomes of the clients that were connected, or could not be read."""
    known = registry.load()
    outcomes = operations.disconnect(list(known.values()), None, dry_run=dry_run, consent=consent)
    for record in custom.records():
        file = record
        try:
            file, like = custom.recalled(record)
            host = custom.host(file, known.get(like))
            outcomes += operations.disconnect([host], None, dry_run=dry_run, consent=consent)
            if not (dry_run or outcomes[-1].error):
                custom.track(host, like)
        except (KemoryError, OSError) as error:
            outcomes.append(Outcome("custom", file.name, error=str(error)))
    return [outcome for outcome in outcomes if outcome.changed or outcome.error]


def signed_in() -> list[Environment]:
    """By their files, so that one which `environments.json` no longer lists counts too."""
    names = (file.name.partition("-")[2] for file in Path(paths.state()).glob("credentials-*"))
    found = (environments.BUILT_IN.get(name) or Environment(name, "") for name in sorted(names))
    return [environment for environment in found if credentials.load(environment)]


def sign_out() -> list[dict[str, Any]]:
    return [sign_in.log_out(environment) for environment in signed_in()]


def purge() -> list[str]:
    """Delete our state and downloaded models. Returns what else is in the state folder."""
    state = Path(paths.state())
    names = [glob.escape(name) for name in environments.known()]  # First, as it may fail.
    model.delete_downloads()
    config.delete()
    patterns = [*_OURS, *(f"cache/{name}/*_*/*" for name in names)]
    patterns += [f"credentials-{name}" for name in names]
    ours = [file for pattern in patterns for file in state.glob(pattern) if file.is_file()]
    for file in ours:
        file.unlink(missing_ok=True)
    folders = {state / "cache", state / custom.FOLDER, state / "locks", state / "undo"}
    folders |= {state / "plugins", state}
    folders |= {folder for file in ours for folder in file.parents if state in folder.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # It is not empty.
            folder.rmdir()
    return sorted(path.name for path in state.glob("*"))
