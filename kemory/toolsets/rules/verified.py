"""What this user has verified on this machine: the only rules that block.

The file holds a whole copy of each rule as it was shown. So the guard needs no vault and no
network, and no later write to a vault or to a repository can change what blocks.
"""

import os

from kemory import paths, quick_json
from kemory.errors import KemoryError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Json

_FIELDS: dict[str, type] = {
    **dict.fromkeys(("id", "text", "on", "deny", "root", "digest"), str),
    **dict.fromkeys(("must_fail", "must_pass", "keys", "needs"), list),
    "personal": bool,
}


class Verified:
    """The file's content. With a `fault`, which is for the user to read, only a part of it."""

    def __init__(self, rules: list[Json], retired: list[str], fault: str = "") -> None:
        self.rules = rules
        self.retired = retired  # Ids, which a teammate or a repository may still offer.
        self.fault = fault


def read() -> Verified:
    path = paths.state(paths.VERIFIED_RULES)
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            written = file.read().removeprefix("\ufeff")
    except FileNotFoundError, NotADirectoryError:
        return Verified([], [])
    except OSError as error:
        return Verified([], [], f"{path} cannot be read ({error.strerror}), so no rule blocks.")
    try:
        stored = quick_json.loads(written)
        # We write ASCII, so this character stands for a damaged byte.
        if "\ufffd" not in written and all(map(is_whole, stored["rules"])):
            return Verified(list(stored["rules"]), list(stored["retired"]))
    except ValueError, LookupError, TypeError, RecursionError:
        pass
    from kemory.toolsets.rules import recovery

    return recovery.of(path, written)


def exist() -> bool:
    found = read()
    return bool(found.rules or found.fault)  # The guard stays while the user mends the file.


def in_force(rules: list[Json], project: Project) -> list[Json]:
    """Personal rules, and those verified in this project or in a checkout around it."""
    keys, inside = set(project.keys), os.path.join(project.root, "")
    return [
        rule
        for rule in rules
        if rule["personal"] or keys.intersection(rule["keys"]) or inside.startswith(rule["root"])
    ]


def add(rule: Json, project: Project) -> None:
    # Not the keys that are names: any repository can give itself one.
    keys = [key for key in project.keys if key.startswith(("git:", "path:"))]
    _put(rule["id"], rule | {"keys": keys, "root": os.path.join(project.root, "")})


def retire(rule_id: str) -> None:
    _put(rule_id, None)


def is_whole(rule: object) -> bool:
    return isinstance(rule, dict) and all(
        isinstance(rule.get(name), kind) for name, kind in _FIELDS.items()
    )


def _put(rule_id: str, rule: Json | None) -> None:
    import filelock

    from kemory import files

    with filelock.FileLock(os.path.join(paths.private_folder("locks"), "rules")):
        if (old := read()).fault:
            raise KemoryError(old.fault)
        rules = [other for other in old.rules if other["id"] != rule_id]
        ended = [other for other in old.retired if other != rule_id]
        new = {"rules": rules + ([rule] if rule else []), "retired": ended + [rule_id] * (not rule)}
        files.write_atomic(paths.state(paths.VERIFIED_RULES), quick_json.dumps(new).encode())
