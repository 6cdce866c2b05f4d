"""What this user has verified on this machine: the only rules that block.

The file holds a whole copy of each rule as it was shown. So the guard needs no vault and no
network, and no later write to a vault or to a repository can change what blocks.
"""

from __future__ import annotations

import json
import os

from kemory import files, paths
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Json

FILE = "verified-rules.json"
_FIELDS = {"id", "text", "on", "deny", "personal", "keys", "root", "needs", "digest"}


def everywhere() -> list[Json]:
    return list(_read()["rules"])


def exist() -> bool:
    try:
        return bool(everywhere())
    except KemoryError:
        return True  # The guard stays in place while the user mends the file.


def in_force(rules: list[Json], project: Project) -> list[Json]:
    """Personal rules, and those verified in this project or in a checkout around it."""
    keys, inside = set(project.keys), os.path.join(project.root, "")
    return [
        rule
        for rule in rules
        if rule["personal"] or keys.intersection(rule["keys"]) or inside.startswith(rule["root"])
    ]


def retired() -> list[str]:
    """The ids that this user has retired, which a teammate or a repository may still offer."""
    return list(_read()["retired"])


def add(rule: Json, project: Project) -> None:
    # Not the keys that are names: any repository can give itself one.
    keys = [key for key in project.keys if key.startswith(("git:", "path:"))]
    _put(rule["id"], rule | {"keys": keys, "root": os.path.join(project.root, "")})


def retire(rule_id: str) -> None:
    _put(rule_id, None)


def is_whole(rule: object) -> bool:
    return isinstance(rule, dict) and rule.keys() >= _FIELDS


def _put(rule_id: str, rule: Json | None) -> None:
    import filelock

    with filelock.FileLock(os.path.join(paths.private_folder("locks"), "rules")):
        old = _read()
        rules = [other for other in old["rules"] if other["id"] != rule_id]
        ended = [other for other in old["retired"] if other != rule_id]
        new = {"rules": rules + ([rule] if rule else []), "retired": ended + [rule_id] * (not rule)}
        files.write_atomic(paths.state(FILE), json.dumps(new).encode())


def _read() -> Json:
    try:
        with open(paths.state(FILE), "rb") as file:
            stored = json.loads(file.read())
        if not all(map(is_whole, stored["rules"])):
            raise ValueError("a rule lacks a field")
        return {"rules": list(stored["rules"]), "retired": list(stored["retired"])}
    except FileNotFoundError:
        return {"rules": [], "retired": []}
    except (ValueError, LookupError, TypeError) as error:
        advice = "Run `kemory doctor --fix` to keep the rules that can be read."
        raise KemoryError(f"{paths.state(FILE)} is damaged, so no rule blocks. {advice}") from error
