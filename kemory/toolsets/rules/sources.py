"""Every rule that applies in a project: from the vault, the repository's file, and this machine."""

import os

from kemory import quick_json
from kemory.errors import SignedOut, Unavailable, Unreachable, UsageError
from kemory.toolsets.rules import fields, verified
from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore, Json, Memory

KIND = "rule"
REPOSITORY_FILE = ".kemory-rules.toml"
OUT_OF_REACH = (SignedOut, Unavailable, Unreachable)
_SHOWN = (*fields.NAMES, "personal")  # All that a person agrees to when they verify.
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
    offered, skipped = from_repository(project)
    offers |= {rule["id"]: rule for rule in offered}
    problems += skipped
    found = verified.read()
    rules = []
    for copy in reversed(verified.in_force(found.rules, project)):
        rule = {name: copy[name] for name in copy if name not in ("needs", "keys", "root")}
        offer = offers.pop(rule["id"], None)
        is_changed = offer and any(offer[name] != rule[name] for name in _SHOWN)
        rules.append(rule | {"status": "verified", "offered": offer if is_changed else None})
    rules += [
        rule | {"status": "retired"} if id in found.retired else rule for id, rule in offers.items()
    ]
    return rules, [*problems, found.fault] if found.fault else problems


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


def from_repository(project: Project) -> tuple[list[Json], list[str]]:
    """Its rules and their faults. An id follows the content, so a changed rule is a new one."""
    path = os.path.join(project.root, REPOSITORY_FILE)
    try:
        tables = _tables(path) if os.path.isfile(path) else []
    except (OSError, ValueError) as error:
        return [], [f"{path} is skipped: {str(error).rstrip('.')}."]
    about = {"source": "repository", "author": REPOSITORY_FILE, "status": "proposed"}
    key = next((key for key in project.keys if key.startswith(("git:", "path:"))), "")
    rules, problems = [], []
    for number, table in enumerate(tables, 1):
        try:
            if unknown := [name for name in table if name not in fields.NAMES]:
                raise UsageError(f"{unknown[0]!r} is not one of: {', '.join(fields.NAMES)}.")
            rule = fields.checked(table) | {"personal": False}
            rules.append({"id": records.derived_id(key + digest(rule)), **rule, **about})
        except UsageError as error:
            problems.append(f"Rule {number} of {path} is skipped: {error}")
    return rules, problems


def _tables(path: str) -> list[Json]:
    from kemory import reading

    others = reading.toml_table(path)
    listed = others.pop("rules", [])
    if others or not (isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
        raise ValueError("It must hold only [[rules]] tables")
    return listed


def digest(rule: Json) -> str:
    return records.derived_id(quick_json.dumps([rule[name] for name in _SHOWN]))
