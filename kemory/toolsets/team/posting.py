"""Posting tasks, alone or as a batch whose members refer to each other."""

import json
from graphlib import CycleError, TopologicalSorter

from kemory import text
from kemory.errors import Conflict, UsageError
from kemory.toolsets.team import agents, limits, tasks
from kemory.toolsets.team.agents import Agent
from kemory.toolsets.team.tasks import Changes, Task
from kemory.vault import drafts, records
from kemory.vault.interface import Json

MAX_BATCH = 100
MAX_BATCH_BYTES = 4_000_000
MAX_LINKS = 100  # What one task may need, and how many may need it.
_FIELDS = ("title", "details", "priority", "assignee", "ref", "depends_on", "parent")


def post(agent: Agent, wanted: list[Json], board: str | None, team: str | None) -> Json:
    drafts.in_range("The number of tasks", len(wanted), 1, MAX_BATCH)
    wanted = list(map(_checked, wanted))
    refs = [each["ref"] for each in wanted if each["ref"]]
    if len(set(refs)) < len(refs):
        raise UsageError("Two tasks of the batch have the same ref.")
    board = board and agents.word("board", board)

    def attempt() -> Json:
        changes = Changes(agent)
        added = _add(changes, wanted, board, team)
        changes.commit(limits.spending(agent, "tasks", len(added)))
        return {"tasks": [changes.get(task.id).shown(changes.now) for task in added]}

    return limits.persist(agent, attempt)


def parse_batch(given: bytes) -> list[Json]:
    drafts.in_range("The batch's size, in bytes,", len(given), 0, MAX_BATCH_BYTES)
    try:
        wanted = json.loads(given)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The batch is not JSON: {error}.") from None
    if not isinstance(wanted, list):
        raise UsageError('The batch must be a JSON list, such as [{"title": "…"}].')
    return wanted


def checked_priority(given: object) -> str:
    if given not in tasks.PRIORITIES:
        raise UsageError(f"The priority must be one of: {', '.join(tasks.PRIORITIES)}.")
    return str(given)


def _checked(given: object) -> Json:
    if not isinstance(given, dict) or given.keys() - _FIELDS:
        raise UsageError(f"A task is an object with only these fields: {', '.join(_FIELDS)}.")
    depends_on = given.get("depends_on") or []
    if not isinstance(depends_on, list) or len(depends_on) > MAX_LINKS:
        raise UsageError(f"depends_on must be a list of at most {MAX_LINKS} ids or refs.")
    line = {
        name: limits.within(name, given.get(name) or "", limits.MAX_LINE, needed=name == "title")
        for name in ("title", "assignee", "ref", "parent")
    }
    return line | {
        "assignee": line["assignee"] and agents.word("assignee", line["assignee"]),
        "details": limits.within("details", given.get("details") or ""),
        "priority": checked_priority(given.get("priority") or "normal"),
        "depends_on": [limits.within("dependency", id, 200, needed=True) for id in depends_on],
    }


def _add(changes: Changes, wanted: list[Json], board: str | None, team: str | None) -> list[Task]:
    added, by_ref = [], {}
    for each in wanted:
        fields = {name: each[name] for name in ("details", "priority", "assignee")}
        fields |= {"board": board or tasks.DEFAULT_BOARD, "posted_by": changes.agent.id}
        entry = {"memory_id": records.new_id(), "content": each["title"], "state": tasks.WAITING}
        task = by_ref[each["ref"]] = Task(entry | {"metadata": fields, "team_id": team})
        changes.keep(task)
        added.append(task)
    for task, each in zip(added, wanted, strict=True):
        for name in each["depends_on"]:
            _link(changes, task, by_ref.get(name) or changes.get(name))
        if name := each["parent"]:
            _make_step(changes, task, by_ref.get(name) or changes.get(name))
    _order(changes, added)  # Refuses a flow that is its own step, before `_inherit` climbs it.
    for task in added:
        _inherit(changes, task, board)
    for task in added:
        linked = changes.several([*task.fields["needs"], *task.fields["needed_by"]])
        if any(other.team != task.team for other in linked):
            raise UsageError("Linked tasks must be of one team, so that whoever sees one sees all.")
    _order(changes, added)
    for task in added:
        changes.settle(task)
        if task.fields["parent"]:
            changes.settle(changes.get(task.fields["parent"]))
    return added


def _link(changes: Changes, task: Task, needed: Task) -> None:
    task.fields["needs"][needed.id] = needed.outcome
    if needed.state != tasks.DONE and task.id not in needed.fields["needed_by"]:
        needed.fields["needed_by"].append(task.id)
        changes.keep(needed)
    if max(len(task.fields["needs"]), len(needed.fields["needed_by"])) > MAX_LINKS:
        raise UsageError(f"A task may need, or be needed by, at most {MAX_LINKS} others.")
    changes.keep(task)


def _make_step(changes: Changes, step: Task, flow: Task) -> None:
    if flow.has_lapsed(changes.now):
        flow.free()
    if flow.state in tasks.FINISHED:
        raise Conflict(f"{flow.name} is {flow.state}, so it takes no more steps.")
    if flow.state == tasks.CLAIMED:
        if flow.fields["holder"] != changes.agent.id:
            raise Conflict(f"{flow.name} is held by {flow.fields['holder']}, who can split it.")
        flow.free()
    step.fields["parent"] = flow.id
    flow.fields["steps"].append(step.id)
    _link(changes, flow, step)


def _inherit(changes: Changes, task: Task, board: str | None) -> None:
    """A step has its flow's team and board, and waits for whatever its flow depends on."""
    flow = task
    while flow.fields["parent"]:
        flow = changes.get(flow.fields["parent"])
        for needed in changes.several(flow.depends_on):
            _link(changes, task, needed)
        task.team = task.team or flow.team
        task.fields["board"] = board or flow.fields["board"]


def _order(changes: Changes, added: list[Task]) -> None:
    """Refuse a cycle. Only a task that gains a step can close one through older tasks."""
    graph: dict[str, list[str]] = {}
    is_deep = any(task.fields["parent"] for task in added)
    reached = added
    while reached:
        for task in reached:
            graph[task.id] = [id for id, how in task.fields["needs"].items() if how != tasks.DONE]
        further = {id for task in reached for id in graph[task.id] if id not in graph}
        reached = changes.several(further) if is_deep else []
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        titles = (text.one_line(task.title, 30) for task in changes.several(error.args[1][:6]))
        raise UsageError(
            f"These tasks would wait for each other: {' → '.join(titles)}. Drop a dependency."
        ) from None
