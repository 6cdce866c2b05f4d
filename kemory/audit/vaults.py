"""Secrets in the chosen vault and in this machine's, which also holds the outbox."""

import os
from contextlib import closing
from pathlib import Path

from kemory import paths, redaction
from kemory.audit.report import Leak, Scan, Unchecked, shown
from kemory.auth.environments import Environment
from kemory.errors import KemoryError
from kemory.redaction.kinds import CONFIDENCES
from kemory.vault import bulk, cache, leaks, open_vault, replies
from kemory.vault.database import FILE_NAME, Database
from kemory.vault.interface import Draft, Json, Vault
from kemory.vault.search.meaning import Meaning
from kemory.vault.server import ServerVault
from kemory.vault.server_connection import OWN

HOSTED_LIMIT = (
    "A hosted vault shows and edits only active memories. Earlier versions, deleted memories, "
    "summaries and backups may keep a secret: ask its operator to erase them."
)
_TIMEOUT = 900


def scan(environment: Environment) -> Scan:
    result = Scan()
    try:
        if os.path.exists(paths.state(FILE_NAME)):
            with closing(Database()) as database:
                result.leaks += [_leak(one) for one in leaks.find(database)]
        result.checked.append("this machine's vault")
    except KemoryError as error:
        result.unchecked.append(Unchecked("This machine's vault", shown(str(error))))
    for copy in sorted(Path(paths.state()).glob("vault.damaged-*")):
        reason = "a copy kept by doctor, which may hold secrets: delete it"
        result.unchecked.append(Unchecked(shown(str(copy)), reason))
    if not environment.is_embedded:
        try:
            with closing(open_vault(environment, command="audit")) as vault:
                _scan_remote(vault, environment.name, result)
        except KemoryError as error:
            result.unchecked.append(Unchecked(f"The vault {environment.name}", shown(str(error))))
    return result


def fix(environment: Environment) -> tuple[int, list[str]]:
    """How many records were redacted, and what the user must know of the rest."""
    changed = 0
    if os.path.exists(paths.state(FILE_NAME)):
        with closing(Database()) as database:
            changed = leaks.redact(database, "cli")
            database.scrub()
            if changed:
                bulk.embed_all(Meaning(database).vectors(), lambda *_: None)
    if environment.is_embedded:
        return changed, []
    try:
        with closing(open_vault(environment, command="audit")) as vault:
            remote, notes = _fix_server(vault) if isinstance(vault, ServerVault) else _edit(vault)
    except KemoryError as error:
        remote, notes = 0, [shown(f"The vault {environment.name} was not redacted: {error}")]
    finally:  # Also after Ctrl-C: the cache may hold what was just redacted.
        cache.changed(environment, removed=True)
    return changed + remote, notes


def _scan_remote(vault: Vault, name: str, result: Scan) -> None:
    if isinstance(vault, ServerVault):
        found = replies.as_rows(vault.connection.json("GET", f"{OWN}/leaks", timeout=_TIMEOUT))
        result.checked.append(f"the vault {name}")
    else:
        found = [leak for memory in vault.export() for leak in leaks.in_memory(memory)]
        result.checked.append(f"the active memories (no history or deleted ones) of {name}")
    result.leaks += [_leak(one, f" on {name}") for one in found]


def _fix_server(vault: ServerVault) -> tuple[int, list[str]]:
    answer = vault.connection.json("POST", f"{OWN}/leaks/redact", {}, timeout=_TIMEOUT)
    note = (
        "A server redacts the records that you may erase. Its backups keep the old text, "
        "and so does PostgreSQL until it reuses the space."
    )
    return int(replies.as_object(answer, "redacted", writes=True)["redacted"]), [note]


def _edit(vault: Vault) -> tuple[int, list[str]]:
    changed, notes = 0, [HOSTED_LIMIT]
    for memory in list(filter(leaks.in_memory, vault.export())):
        changes: Draft = {"content": redaction.redact(memory["content"])}
        if memory.get("metadata"):
            changes["metadata"] = redaction.redact_data(memory["metadata"])
        try:
            vault.edit(memory["memory_id"], changes)
            changed += 1
        except KemoryError as error:
            notes.append(shown(f"{memory['memory_id']} was not redacted: {error}"))
    return changed, notes


def _leak(found: Json, place: str = "") -> Leak:
    # Agents read the vault, and --fix redacts even a guess, so nothing in it is hidden as "low".
    confidence = CONFIDENCES[found["confidence"] != "high"]
    detail = found["part"] + place
    return Leak("vault", shown(found["id"]), found["line"], found["kind"], confidence, detail)
