"""The rules, as a session's brief shows them."""

from __future__ import annotations

from kemory import text
from kemory.toolsets.brief import Section
from kemory.toolsets.rules import sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore, Json


def sections(entries: EntryStore, project: Project) -> list[Section]:
    rules = [rule for rule in sources.gather(entries, project)[0] if rule["status"] != "retired"]
    # The guard speaks for an enforced rule, so advice gets the room first.
    rules.sort(key=lambda rule: (rule["status"] != "verified", bool(rule["deny"])))
    heading = "Rules (one marked unverified is only a proposal):"
    return [Section(heading, [line(rule) for rule in rules], 0.25)] if rules else []


def line(rule: Json, *more: str) -> str:
    standing = "unverified"
    if rule["status"] == "verified":
        standing = "enforced" if rule["deny"] else "verified"
    return f"- [{', '.join([*more, standing])}] {text.one_line(rule['text'], 240)}"
