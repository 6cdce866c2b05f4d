"""A task, and a set of changes to tasks that is written whole or not at all.

Each task holds the states of those that it needs, and the ids of those that need it, so that
nothing has to search the board. A flow is a task that needs its steps.
"""

import json
from collections.abc import Iterable
from typing import Literal, get_args

from kemory import clock, text
from kemory.errors import NotFound
from kemory.toolsets.team import limits
from kemory.toolsets.team.agents import Agent
from kemory.vault.interface import EntryStore, Json, Memory, Write

Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[str, ...] = get_args(Priority)
MAX_LEASE_SECONDS = 86_400
DEFAULT_BOARD = "main"

WAITING, BLOCKED, READY, CLAIMED = OPEN = ("waiting", "blocked", "ready", "claimed")
DONE, FAILED, CANCELLED = FINISHED = ("done", "failed", "cancelled")
PENDING = "pending"
_PAGE = 200


def queue(board: str, priority: str, assignee: str) -> str:
    """The topic of a ready task. In order of topic, the next to claim comes first."""
    return f"{PRIORITIES.index(priority)} {board} {'0' + assignee if assignee else '1'}"


class Task:
    def __init__(self, entry: Memory) -> None:
        self.entry = entry
        self.id: str = entry["memory_id"]
        self.title: str = entry["content"]
        self.state: str = entry["state"]
        self.team: str | None = entry.get("team_id")
        self.fields: Json = {
            "board": DEFAULT_BOARD,
            "priority": "normal",
            "assignee": "",
            "details": "",
            "parent": None,
            "steps": [],
            "needs": {},
            "needed_by": [],
            "comments": [],
            "posted_by": "",
            "holder": None,
            "lease_until": None,
            "result": "",
            "claims": 0,
            **json.loads(json.dumps(entry["metadata"])),  # A deep copy.
        }

    @property
    def name(self) -> str:
        return f"Task {self.id[:8]}"

    @property
    def depends_on(self) -> list[str]:
        return [id for id in self.fields["needs"] if id not in self.fields["steps"]]

    @property
    def outcome(self) -> str:
        return self.state if self.state in FINISHED else PENDING

    def has_lapsed(self, now: str) -> bool:
        """A lease that is longer than any can be was taken under a clock that was ahead."""
        furthest = clock.shifted(now, 2 * MAX_LEASE_SECONDS)
        return self.state == CLAIMED and not now < (self.fields["lease_until"] or "") <= furthest

    def free(self) -> None:
        self.state = READY
        self.fields |= {"holder": None, "lease_until": None}

    def saving(self) -> Write:
        fields = self.fields
        topic: str = {
            READY: queue(fields["board"], fields["priority"], fields["assignee"]),
            CLAIMED: str(fields["lease_until"]),
        }.get(self.state, str(fields["board"]))
        write: Write = {"state": self.state, "topic": topic, "metadata": fields, "quiet": True}
        if "version" in self.entry:
            return {**write, "id": self.id, "if_version": self.entry["version"]}
        added: Write = {"kind": "task", "new_id": self.id, "content": self.title}
        return write | added | limits.audience(self.team)

    def shown(self, now: str) -> Json:
        fields = {k: v for k, v in self.fields.items() if k not in ("needs", "needed_by")}
        needs = self.fields["needs"]
        shown = {"id": self.id, "title": self.title, "state": self.state, **fields}
        shown |= {"depends_on": self.depends_on, "team_id": self.team}
        shown["waiting_for"] = [id for id in needs if needs[id] == PENDING]
        shown["blocked_by"] = self.blockers()
        shown["updated_at"] = self.entry.get("updated_at", now)
        if self.has_lapsed(now):
            shown |= {"state": READY, "holder": None, "lease_until": None}
        return shown

    def blockers(self) -> list[str]:
        """A cancelled step is only left out of its flow; a cancelled dependency blocks."""
        return [
            id
            for id, outcome in self.fields["needs"].items()
            if outcome == FAILED or (outcome == CANCELLED and id not in self.fields["steps"])
        ]


class Lookup:
    """Reads each task once."""

    def __init__(self, entries: EntryStore) -> None:
        self._entries = entries
        self.now = ""
        self.known: dict[str, Task] = {}

    def get(self, id: str) -> Task:
        """By its id, or a unique prefix."""
        if id in self.known:
            return self.known[id]
        if not (found := self._read([id])):
            raise NotFound(f"No task has the id {text.one_line(id, 40)!r}. See the board.")
        return found[0]

    def several(self, ids: Iterable[str]) -> list[Task]:
        """Those that still exist, in the order asked."""
        ids = list(ids)
        missing = [id for id in ids if id not in self.known]
        for start in range(0, len(missing), _PAGE):
            self._read(missing[start : start + _PAGE])
        return [self.known[id] for id in ids if id in self.known]

    def _read(self, ids: list[str]) -> list[Task]:
        found = self._entries.read({"kinds": ["task"], "ids": ids, "limit": len(ids) + 1})
        self.now = found["now"]
        return [self.known.setdefault(e["memory_id"], Task(e)) for e in found["items"]]


class Changes(Lookup):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.entries)
        self.agent, self.now = agent, agent.now
        self._changed: dict[str, Task] = {}

    def keep(self, task: Task) -> None:
        self.known[task.id] = self._changed[task.id] = task

    def settle(self, task: Task) -> None:
        """Give a task that nobody holds the state that follows from what it needs."""
        self.keep(task)
        if task.state not in (WAITING, BLOCKED, READY):
            return
        if task.blockers():
            task.state = BLOCKED
        elif PENDING in task.fields["needs"].values():
            task.state = WAITING
        elif task.fields["steps"]:
            is_done = any(task.fields["needs"][step] == DONE for step in task.fields["steps"])
            self.finish(task, DONE if is_done else CANCELLED, "")
        else:
            task.state = READY

    def finish(self, task: Task, state: str, result: str) -> None:
        task.state = state
        steps = self.several(task.fields["steps"])
        for step in steps:
            if step.state in OPEN:
                step.fields["holder"] = None
                self.finish(step, CANCELLED, "")
        lines = [result, *_summary(steps)] if steps else [result]
        task.fields |= {"result": "\n".join(filter(None, lines)), "lease_until": None}
        self.announce(task)

    def announce(self, task: Task) -> None:
        """Pass its outcome on to the tasks that need it."""
        self.keep(task)
        for other in self.several(task.fields["needed_by"]):
            other.fields["needs"][task.id] = task.outcome
            self.settle(other)

    def commit(self, *others: Write) -> None:
        writes = [task.saving() for task in self._changed.values()]
        for entry in limits.commit(self.agent, [*writes, *others])[: len(writes)]:
            self.known[entry["memory_id"]] = Task(entry)


def _summary(steps: list[Task]) -> list[str]:
    who = sorted({step.fields["holder"] for step in steps if step.fields["holder"]})
    done = sum(step.state == DONE for step in steps)
    lines = [f"{done} of {text.count(len(steps), 'step')} done, by {', '.join(who) or 'nobody'}."]
    for step in steps:
        by = f" by {step.fields['holder']}" if step.fields["holder"] else ""
        said = f": {text.one_line(step.fields['result'], 100)}" if step.fields["result"] else ""
        lines.append(f"{text.one_line(step.title, 60)}: {step.state}{by}{said}")
    return lines
