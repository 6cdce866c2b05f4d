"""Claiming a task, and whatever is done to one afterwards."""

from contextlib import suppress
from typing import Literal

from kemory import clock
from kemory.errors import Conflict, Forbidden, UsageError
from kemory.toolsets.team import agents, limits, posting, tasks
from kemory.toolsets.team.agents import Agent
from kemory.toolsets.team.tasks import CLAIMED, READY, Changes, Task
from kemory.vault import drafts
from kemory.vault.interface import EntryQuery, Json

Action = Literal["claim", "extend", "release", "done", "fail", "cancel", "reopen", "edit"]
LEASE_SECONDS = 1800
MAX_COMMENTS = 50
MAX_COMMENT = 1000
_CANDIDATES = 16


def claim_next(agent: Agent, board: str | None, seconds: int = LEASE_SECONDS) -> Json:
    """The most urgent ready task that is for this agent or for anyone, oldest first."""
    import random  # Not at the top: the bridge imports this to list its tools.

    _check_lease(seconds)
    board = agents.word("board", board or tasks.DEFAULT_BOARD)
    _free_lapsed(agent)
    topics = [tasks.queue(board, p, to) for p in tasks.PRIORITIES for to in [*agent.addresses, ""]]
    query: EntryQuery = {"kinds": ["task"], "states": [READY], "topics": topics, "order": "topic"}
    skipped = 0  # Tasks of teams where this user may only read.
    refusal = None
    while True:
        found = agent.entries.read(query | {"limit": _CANDIDATES, "offset": skipped})
        candidates = list(map(Task, found["items"]))
        if not candidates:
            if _free_misdated(agent):
                continue
            if refusal:
                raise refusal
            return {"task": None}
        # Rivals all want the first; scattering over its equals keeps them from colliding again.
        rest = [t for t in candidates[1:] if t.entry["topic"] == candidates[0].entry["topic"]]
        try:
            for task in [candidates[0], *random.sample(rest, min(3, len(rest)))]:
                _hold(agent, task, found["now"], seconds)
                with suppress(Conflict):
                    [entry] = agent.entries.write([task.saving()])
                    return {"task": Task(entry).shown(found["now"])}
        except Forbidden as error:
            refusal = error
            skipped += next(
                (n for n, t in enumerate(candidates) if t.team != task.team), len(candidates)
            )


def act(
    agent: Agent,
    id: str,
    action: str,
    note: str = "",
    seconds: int = LEASE_SECONDS,
    assignee: str | None = None,
    priority: str | None = None,
) -> Json:
    """`note` is the result of an action that ends the task, and otherwise a comment."""
    _check_lease(seconds)
    ends = {"done": tasks.DONE, "fail": tasks.FAILED, "cancel": tasks.CANCELLED}.get(action)
    note = limits.within("note", note, limits.MAX_TEXT if ends else MAX_COMMENT)
    edits = {} if priority is None else {"priority": posting.checked_priority(priority)}
    if assignee is not None:
        edits["assignee"] = assignee and agents.word("assignee", assignee)
    if action == "edit" and not (note or edits):
        raise UsageError("Give a comment, an assignee or a priority.")

    def attempt() -> Json:
        changes = Changes(agent)
        task = changes.get(id)
        task.fields |= edits
        changes.keep(task)
        if note and not ends:
            _comment(changes, task, note)
        if action == "claim":
            _claim(changes, task, seconds)
        elif action == "reopen":
            _reopen(changes, task)
        elif action == "cancel":
            _cancel(changes, task, note)
        elif action != "edit":
            _require_holding(agent, task, or_person=action == "release")
            if ends:
                changes.finish(task, ends, note)
            elif action == "extend":
                task.fields["lease_until"] = clock.shifted(changes.now, seconds)
            else:
                task.free()
        changes.commit()
        shown = {"task": changes.get(task.id).shown(changes.now)}
        flow = changes.known.get(task.fields["parent"])
        is_closed = flow and ends and flow.state in tasks.FINISHED
        return shown | ({"flow": flow.shown(changes.now)} if flow and is_closed else {})

    return limits.persist(agent, attempt)


def _free_lapsed(agent: Agent) -> None:
    """A claimed task's topic is the end of its lease, so the lapsed ones come first."""
    query: EntryQuery = {"kinds": ["task"], "states": [CLAIMED], "order": "topic"}
    limit, skipped = 1, 0
    while True:
        found = agent.entries.read(query | {"limit": limit, "offset": skipped})
        lapsed = [task for task in map(Task, found["items"]) if task.has_lapsed(found["now"])]
        for task in lapsed:
            task.free()
            try:
                agent.entries.write([task.saving()])
            except Conflict:
                continue
            except Forbidden:
                skipped += 1
        if len(lapsed) < limit:
            return
        limit = _CANDIDATES


def _free_misdated(agent: Agent) -> bool:
    """Whether any was freed. Leases from a clock that was ahead sort last, behind good ones."""
    found = agent.entries.read({"kinds": ["task"], "states": [CLAIMED], "order": "oldest"})
    for task in map(Task, found["items"]):
        if task.has_lapsed(found["now"]):
            task.free()
            with suppress(Conflict, Forbidden):
                return bool(agent.entries.write([task.saving()]))
    return False


def _claim(changes: Changes, task: Task, seconds: int) -> None:
    agent, assignee = changes.agent, task.fields["assignee"]
    if task.state == CLAIMED and not task.has_lapsed(changes.now):
        if task.fields["holder"] != agent.id:
            raise Conflict(
                f"{task.name} is held by {task.fields['holder']} "
                f"until {task.fields['lease_until']}. Claim another."
            )
    elif task.state not in (READY, CLAIMED):
        what = "a flow of steps" if task.fields["steps"] else task.state
        raise Conflict(f"{task.name} is {what}. Claim a task that is ready.")
    if assignee and assignee not in agent.addresses:
        raise Conflict(f"{task.name} is assigned to {assignee}. Reassign it, or claim another.")
    _hold(agent, task, changes.now, seconds)


def _hold(agent: Agent, task: Task, now: str, seconds: int) -> None:
    task.state = CLAIMED
    task.fields |= {"holder": agent.id, "lease_until": clock.shifted(now, seconds)}
    task.fields["claims"] += 1


def _require_holding(agent: Agent, task: Task, *, or_person: bool) -> None:
    """A lease that has run out is good until the task is handed on."""
    if task.state != CLAIMED:
        advice = " Claim it first." if task.state == READY else ""
        raise Conflict(f"{task.name} is {task.state}, and nobody holds it.{advice}")
    if task.fields["holder"] != agent.id and not (or_person and agent.is_person):
        raise Conflict(f"{task.name} is held by {task.fields['holder']}, who alone can do that.")


def _cancel(changes: Changes, task: Task, note: str) -> None:
    if task.state in (tasks.DONE, tasks.CANCELLED):
        raise Conflict(f"{task.name} is {task.state} already.")
    affected = [task]
    for each in affected:
        if each.state == CLAIMED and not each.has_lapsed(changes.now):
            _require_holding(changes.agent, each, or_person=True)
        affected += changes.several(each.fields["steps"])
    task.fields["holder"] = None
    changes.finish(task, tasks.CANCELLED, note)


def _reopen(changes: Changes, task: Task) -> None:
    if task.state not in (tasks.FAILED, tasks.CANCELLED):
        raise Conflict(f"{task.name} is {task.state}. Only a failed or cancelled one is reopened.")
    flow = task.fields["parent"] and changes.get(task.fields["parent"])
    if task.fields["steps"] or (flow and flow.state in tasks.FINISHED):
        raise Conflict("A flow that has closed stays closed. Post a new task.")
    task.free()
    task.fields["result"] = ""
    changes.settle(task)
    changes.announce(task)


def _comment(changes: Changes, task: Task, words: str) -> None:
    if len(task.fields["comments"]) >= MAX_COMMENTS:
        raise UsageError(f"A task takes {MAX_COMMENTS} comments. Send a message instead.")
    task.fields["comments"].append({"by": changes.agent.id, "at": changes.now, "text": words})


def _check_lease(seconds: int) -> None:
    drafts.in_range("The lease, in seconds,", seconds, 1, tasks.MAX_LEASE_SECONDS)
