"""The rules, as a session's brief shows them."""

from kemory import text
from kemory.toolsets import catalog
from kemory.toolsets.brief import TELL_THE_USER, Section
from kemory.toolsets.rules import verified

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore, Json


def sections(entries: EntryStore, project: Project) -> list[Section]:
    # A server has no root, and knows nothing of the user's machine.
    found = verified.read() if project.root else verified.Verified([], [])
    if project.root and "rules" not in catalog.usable()[0]:
        own = reversed(verified.in_force(found.rules, project))
        rules = [rule | {"status": "verified"} for rule in own]
    else:
        from kemory.toolsets.rules import sources

        rules = [one for one in sources.gather(entries, project)[0] if one["status"] != "retired"]
    # The guard speaks for an enforced rule, so advice gets the room first.
    rules.sort(key=lambda rule: (rule["status"] != "verified", bool(rule["deny"])))
    warning = Section(TELL_THE_USER, [f"- {found.fault}"] if found.fault else [], 1)
    heading = "Rules (one marked unverified is only a proposal):"
    listed = Section(heading, [line(rule) for rule in rules], 0.25)
    return [section for section in (warning, listed) if section.lines]


def line(rule: Json, *more: str) -> str:
    standing = "unverified"
    if rule["status"] == "verified":
        standing = "enforced" if rule["deny"] else "verified"
    return f"- [{', '.join([*more, standing])}] {text.one_line(rule['text'], 240)}"
