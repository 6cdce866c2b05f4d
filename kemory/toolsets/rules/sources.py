"""Every rule that applies in a project: from the vault, the repository's file, and this machine."""

from __future__ import annotations

import json
import os

from kemory import reading
from kemory.errors import KemoryError, SignedOut, Unavailable, Unreachable, UsageError
from kemory.toolsets.rules import fields, verified
from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore, Json, Memory

KIND = "rule"
REPOSITORY_FILE = ".kemory-rules.toml"
OUT_OF_REACH = (SignedOut, Unavailable, Unreachable)
# Redaction would take whatever is under a key such as must_pass for a password.
_STORED_AS = {"deny": "deny", "on": "on", "must_fail": "blocks", "must_pass": "allows"}


def gather(entries: EntryStore, project: Project) -> tuple[list[Json], list[str]]:
    """The rules, the verified ones first, and why any others cannot be read.

    A verified rule is given as it was verified. Its source, if edited since, is `offered`.
    """
    offers, problems = {}, []
    try:
        stored = entries.read({"kinds": [KIND]})["items"]
    except OUT_OF_REACH as error:  # What blocks offline can be seen and retired offline.
        stored = []
        problems.append(f"The vault's proposals are left out: {error}")
    for entry in stored:
        try:
            offers[entry["memory_id"]] = from_entry(entry)
        except UsageError as error:
            problems.append(f"Rule {entry['memory_id'][:8]} is skipped: {error}")
    if not project.root:  # On a server, which knows nothing of the user's machine.
        return list(offers.values()), problems
    try:
        offers |= {rule["id"]: rule for rule in from_repository(project)}
    except KemoryError as error:
        problems.append(str(error))
    try:
        accepted, retired = verified.in_force(verified.everywhere(), project), verified.retired()
    except KemoryError as error:
        return list(offers.values()), [*problems, str(error)]
    rules = []
    for copy in reversed(accepted):
        rule = {name: copy[name] for name in copy if name not in ("needs", "keys", "root")}
        offer = offers.pop(rule["id"], None)
        is_changed = offer and digest(offer) != rule["digest"]
        rules.append(rule | {"status": "verified", "offered": offer if is_changed else None})
    rules += [
        rule | {"status": "retired"} if id in retired else rule for id, rule in offers.items()
    ]
    return rules, problems


def as_metadata(rule: Json) -> Json:
    return {key: rule[name] for name, key in _STORED_AS.items()}


def from_entry(entry: Memory) -> Json:
    stored = {name: entry["metadata"].get(key) for name, key in _STORED_AS.items()}
    return {
        "id": entry["memory_id"],
        **fields.checked(stored | {"text": entry["content"]}),
        "personal": entry["topic"] == "personal",
        "source": "vault" if entry["is_own"] else "teammate",
        "author": entry["source_agent_id"],
        "status": "retired" if entry["state"] == "retired" else "proposed",
    }


def from_repository(project: Project) -> list[Json]:
    """Each is named after its content, so that a changed rule is a new proposal."""
    path = os.path.join(project.root, REPOSITORY_FILE)
    if not os.path.isfile(path):
        return []
    try:
        tables = reading.toml_table(path)
        listed = tables.pop("rules", [])
        if tables or not (isinstance(listed, list) and all(isinstance(t, dict) for t in listed)):
            raise UsageError("It must hold only [[rules]] tables.")
        if unknown := [key for table in listed for key in table if key not in fields.NAMES]:
            raise UsageError(f"{unknown[0]!r} is not one of: {', '.join(fields.NAMES)}.")
        rules = [fields.checked(table) | {"personal": False} for table in listed]
    except (OSError, ValueError, UsageError) as error:
        raise UsageError(f"{path} is skipped: {str(error).rstrip('.')}.") from error
    about = {"source": "repository", "author": REPOSITORY_FILE, "status": "proposed"}
    key = next((key for key in project.keys if key.startswith(("git:", "path:"))), "")
    return [{"id": records.derived_id(key + digest(rule)), **rule, **about} for rule in rules]


def digest(rule: Json) -> str:
    """Of all that a person is shown before they verify."""
    return records.derived_id(json.dumps([rule[name] for name in (*fields.NAMES, "personal")]))
