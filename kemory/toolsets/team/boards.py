"""Looking at a board, or at one task with its flow."""

from graphlib import TopologicalSorter

from kemory.toolsets.team import agents, tasks
from kemory.toolsets.team.tasks import Lookup, Task
from kemory.vault.interface import EntryQuery, EntryStore, Json

MAX_OPEN = 5000
MAX_FINISHED = 50
_PAGE = 500


def board(entries: EntryStore, name: str | None) -> Json:
    """Open tasks by priority, then the newest finished ones."""
    name = agents.word("board", name or tasks.DEFAULT_BOARD)
    query: EntryQuery = {"kinds": ["task"], "states": list(tasks.OPEN), "order": "oldest"}
    every: list[Task] = []
    while len(every) < MAX_OPEN:
        after = every[-1].entry["seq"] if every else 0
        page = entries.read(query | {"after": after, "limit": _PAGE})["items"]
        every += map(Task, page)
        if len(page) < _PAGE:
            break
    ended = entries.read(
        {"kinds": ["task"], "states": list(tasks.FINISHED), "topics": [name], "limit": MAX_FINISHED}
    )
    finished = sorted(map(Task, ended["items"]), key=lambda t: t.entry["updated_at"], reverse=True)
    ids = {task.id for task in finished}  # One may have finished between the two reads.
    here = [task for task in every if task.fields["board"] == name and task.id not in ids]
    here.sort(key=lambda task: tasks.PRIORITIES.index(task.fields["priority"]))
    return {
        "board": name,
        "tasks": [task.shown(ended["now"]) for task in [*here, *finished]],
        "other_boards": sorted({task.fields["board"] for task in every} - {name}),
        "more": len(every) >= MAX_OPEN or len(finished) == MAX_FINISHED,
    }


def detail(entries: EntryStore, id: str) -> Json:
    """With a flow's `stages`: the steps of one stage may run side by side."""
    lookup = Lookup(entries)
    task = lookup.get(id)
    steps = {step.id: step for step in lookup.several(task.fields["steps"])}
    order = TopologicalSorter({id: steps.keys() & step.depends_on for id, step in steps.items()})
    order.prepare()
    stages = []
    while stage := order.get_ready():
        stages.append([step.shown(lookup.now) for step in steps.values() if step.id in stage])
        order.done(*stage)
    return {"task": task.shown(lookup.now), "stages": stages}
