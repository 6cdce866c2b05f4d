"""The team's part of the brief. Messages come apart from it: see `hook/inbox.py`."""

from kemory.toolsets.brief import Section

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore


def sections(entries: EntryStore, project: Project) -> list[Section]:
    if not entries.read({"kinds": ["task"], "states": ["ready"], "limit": 1})["items"]:
        return []
    return [Section("Team:", ["- Tasks are ready to be claimed: see kemory_list_tasks."], 0.05)]
