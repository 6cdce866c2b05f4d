"""The journal's part of the brief: the latest handoff, and the goals. Hooks import this."""

from kemory import text
from kemory.toolsets import notes, staleness
from kemory.toolsets.brief import Section
from kemory.toolsets.journal import book

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import EntryStore, Memory

_PARTS = {"warnings": "Warning", "blocked": "Blocked", "under_way": "Under way", "done": "Done"}
_WIDTH = 200
_MAX_GOALS = 50


def sections(entries: EntryStore, project: Project) -> list[Section]:
    checker = staleness.Checker(project, staleness.HOOK_BYTES)
    found = []
    for handoff in book.read(entries, {"kinds": ["handoff"], "limit": 1}):
        found.append(_handoff(checker.mark(handoff)))
        if ids := book.texts(handoff, "attached")[-10:]:
            attached = book.read(entries, {"kinds": ["decision", "lesson"], "ids": ids})
            lines = [book.line(checker.mark(entry), _WIDTH) for entry in attached]
            found.append(Section("Decisions and lessons attached to it:", lines, 0.2))
    found.append(Section("Open goals:", _goals(entries), 0.15))
    return [section for section in found if section.lines]


def _handoff(handoff: Memory) -> Section:
    who = text.one_line(handoff["source_agent_id"] or "", 40)
    label = [book.short_id(handoff), who, notes.day(handoff), notes.staleness(handoff)]
    first = book.field(handoff, "first_action") or handoff["content"]
    lines = [f"- First action: {text.one_line(first, 3 * _WIDTH)}"]
    for name, part in _PARTS.items():
        lines += [f"- {part}: {text.one_line(item, _WIDTH)}" for item in book.texts(handoff, name)]
    return Section(f"The latest handoff [{', '.join(filter(None, label))}]:", lines, 0.45)


def _goals(entries: EntryStore) -> list[str]:
    """The current task first, so that a long tree cannot push it out."""
    current = book.read(entries, {"kinds": ["goal"], "states": ["current"], "limit": 3})
    others = book.read(
        entries, {"kinds": ["goal"], "states": ["open"], "order": "oldest", "limit": _MAX_GOALS}
    )
    tree = book.as_tree([*others, *current]) if others else []
    return [
        *(f"- Current task: {_title(task)}" for task in current if task["is_own"]),
        *(f"{'  ' * goal['depth']}- {_title(goal)}" for goal in tree),
    ]


def _title(goal: Memory) -> str:
    title = book.field(goal, "title") or goal["content"]
    return f"[{book.short_id(goal)}] {text.one_line(title, _WIDTH // 2)}"
