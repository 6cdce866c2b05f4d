"""Verifying and retiring rules. Only the command line calls this: never a tool or a route."""

from contextlib import suppress

from kemory import clock
from kemory.errors import NotFound, UsageError
from kemory.project import Project
from kemory.toolsets.rules import proof, sources, verified
from kemory.vault.interface import Json, Vault


def find(vault: Vault, prefix: str) -> Json:
    rules, problems = sources.gather(vault.entries, vault.project)
    found = [rule for rule in rules if prefix and rule["id"].startswith(prefix.lower())]
    if len(found) > 1:
        raise UsageError(f"Several rules' ids start with {prefix}. Give more of the id.")
    if not found:
        missing = f"No rule here has the id {prefix}. `kemory rules list` shows them."
        raise NotFound(" ".join([missing, *problems]))
    return found[0]


def candidate(rule: Json) -> Json:
    """What verifying would put in force, proved again: its source may have been edited."""
    offered: Json = rule.get("offered") or rule
    proof.prove(offered)
    return offered


def verify(shown: Json, project: Project) -> Json:
    """Keeps the very rule that was shown, whatever its source holds by now."""
    rule = {name: value for name, value in shown.items() if name not in ("status", "offered")}
    rule |= {"digest": sources.digest(rule), "verified_at": clock.now()}
    verified.add(rule | {"needs": proof.required_literals(rule["deny"])}, project)
    return rule | {"status": "verified"}


def retire(vault: Vault, rule: Json) -> Json:
    """A teammate's or a repository's rule is retired for this user alone."""
    verified.retire(rule["id"])
    with suppress(*sources.OUT_OF_REACH):  # This only withdraws the proposal from other machines.
        stored = vault.entries.read({"kinds": [sources.KIND], "ids": [rule["id"]]})["items"]
        if stored and stored[0]["is_own"]:
            vault.entries.write([{"id": rule["id"], "state": "retired"}])
    return rule | {"status": "retired"}
