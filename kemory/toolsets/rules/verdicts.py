"""The guard's decision, which `kemory rules test` shares."""

from kemory import text
from kemory.paths import VERIFIED_RULES
from kemory.toolsets.rules import matching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Json

FOR_PEOPLE = (
    "Blocked by kemory: only a person may verify, retire or remove a rule, take the guard away, "
    "or apply a patch. Ask the user to run this in their own terminal."
)


def judge(
    rules: list[Json], project: Project, folder: str, commands: list[str], paths: list[str]
) -> Json | None:
    """The `reason` to deny the call and its `rule_id`, or None."""
    for command in commands:
        if _tampers(command, rules):
            return {"rule_id": None, "reason": FOR_PEOPLE}
        if rule := matching.for_command(rules, project, folder, command):
            return _by(rule)
    for path in dict.fromkeys(text.well_formed(path) for path in paths):
        if any(
            one.lower().endswith(f"/{VERIFIED_RULES}") for one in matching.resolved(folder, path)
        ):
            return {"rule_id": None, "reason": FOR_PEOPLE}
        if rule := matching.for_path(rules, project, folder, path):
            return _by(rule)
    return None


def _tampers(command: str, rules: list[Json]) -> bool:
    bare = command.lower().replace("'", "").replace('"', "").replace("\\", "")
    verbs = ("rules", "forget", "edit", "disconnect", "uninstall", "apply")
    if not (VERIFIED_RULES in bare or ("kemory" in bare and any(verb in bare for verb in verbs))):
        return False  # Most commands, without compiling the shell's syntax.
    from kemory.toolsets.rules import tampering

    return tampering.is_attempt(command, [rule["id"] for rule in rules])


def _by(rule: Json) -> Json:
    from kemory.toolsets import notes

    reason = f"Blocked by kemory rule {rule['id'][:8]}, which the user verified: {rule['text']}"
    return {"rule_id": rule["id"], "reason": notes.defuse(reason)}
