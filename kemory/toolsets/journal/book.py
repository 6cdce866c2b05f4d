"""Reading the journal's entries, and how one is shown to a model. Hooks import this."""

from kemory import text
from kemory.errors import NotFound, UsageError
from kemory.toolsets import notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import EntryQuery, EntryStore, Memory

KINDS = ["decision", "goal", "lesson", "component", "failure", "handoff"]
OPEN_STATES = ["open", "current"]  # Of a goal.


def read(entries: EntryStore, query: EntryQuery) -> list[Memory]:
    return entries.read(query)["items"]


def one(entries: EntryStore, entry_id: str, kind: str = "") -> Memory:
    if not entry_id.strip():
        raise UsageError("The id is empty.")
    found = read(entries, {"kinds": KINDS, "ids": [entry_id.strip()], "limit": 1})
    if not found:
        shown = text.one_line(entry_id, 60)
        raise NotFound(f"This project's journal has no {shown!r}. List its entries for their ids.")
    if kind and found[0]["kind"] != kind:
        raise UsageError(f"{short_id(found[0])} is a {found[0]['kind']}, not a {kind}.")
    return found[0]


def texts(entry: Memory, field: str) -> list[str]:
    """A list from the metadata, which an import or another program may have written."""
    value = entry["metadata"].get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def field(entry: Memory, name: str) -> str:
    value = entry["metadata"].get(name)
    return value if isinstance(value, str) else ""


def short_id(entry: Memory) -> str:
    return str(entry["memory_id"][:8])


def label(entry: Memory) -> str:
    parts = [entry["kind"], short_id(entry), entry.get("state"), notes.day(entry)]
    return ", ".join(filter(None, [*parts, notes.staleness(entry)]))


def line(entry: Memory, width: int) -> str:
    return f"- [{label(entry)}] {text.one_line(entry['content'], width)}"


def as_tree(goals: list[Memory]) -> list[Memory]:
    """Each goal after its parent, with its `depth`."""
    known = {goal["memory_id"] for goal in goals}
    children: dict[str, list[Memory]] = {}
    for goal in sorted(goals, key=lambda goal: -goal["seq"]):
        parent = field(goal, "parent")
        children.setdefault(parent if parent in known else "", []).append(goal)
    ordered, waiting = [], [(goal, 0) for goal in children.pop("", [])]
    while waiting or children:  # Two moves at once could leave a ring, which has no top.
        if not waiting:
            waiting = [(goal, 0) for goal in children.popitem()[1]]
        goal, depth = waiting.pop()
        ordered.append(goal | {"depth": depth})
        waiting += [(child, depth + 1) for child in children.pop(goal["memory_id"], [])]
    return ordered


def lineage(goal_id: str, goals: dict[str, Memory]) -> dict[str, Memory]:
    """A goal and those above it, nearest first."""
    found: dict[str, Memory] = {}
    while goal_id in goals and goal_id not in found:
        found[goal_id] = goals[goal_id]
        goal_id = field(goals[goal_id], "parent")
    return found


def open_goals(entries: EntryStore) -> dict[str, Memory]:
    found = read(entries, {"kinds": ["goal"], "states": OPEN_STATES})
    return {goal["memory_id"]: goal for goal in found}
