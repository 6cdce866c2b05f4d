"""The operations that write to the journal. A docstring here is what the model reads."""

from typing import Annotated, Literal

from kemory import text as texts
from kemory.errors import UsageError
from kemory.toolsets.journal import book, signature, writing
from kemory.vault import drafts
from kemory.vault.interface import Json, Memory, Vault, Write

MAX_ERROR = 1_000_000
ATTACHED = 5  # Of the latest decisions, and of the latest lessons, to a handoff.

Outcome = Literal["right", "partly", "wrong"]
GoalState = Literal["current", "open", "done", "abandoned"]
Files = Annotated[list[str] | None, "Paths concerned."]
Links = Annotated[list[str] | None, "Related entries' ids."]


def decide(
    vault: Vault,
    *,
    choice: Annotated[str | None, "What was chosen."] = None,
    reason: Annotated[str | None, "Why."] = None,
    rejected: Annotated[list[str] | None, "Options turned down."] = None,
    confidence: Annotated[float | None, "0 to 1: chance it proves right."] = None,
    files: Files = None,
    goal: Annotated[str | None, "A goal's id. Default: the current task."] = None,
    id: Annotated[str | None, "A decision to update."] = None,
    outcome: Annotated[Outcome | None, "How it turned out."] = None,
    outcome_note: Annotated[str | None, "What happened."] = None,
) -> Memory:
    """Record a design choice: give choice, reason and confidence. Later, give id and outcome."""
    old = book.one(vault.entries, id, "decision") if id is not None else None
    if not old and not (reason or "").strip():
        raise UsageError("A new decision needs a choice and a reason. To update one, give its id.")
    if confidence is not None:
        drafts.in_range("The confidence", confidence, 0, 1)
    if goal:
        goal = book.one(vault.entries, goal, "goal")["memory_id"]
    elif not old:
        goal = next((task["memory_id"] for task in _current_tasks(vault)), None)
    fields = {"choice": choice, "reason": reason, "rejected": rejected, "files": files}
    later = {"confidence": confidence, "goal": goal, "outcome_note": outcome_note}
    write = writing.prepare(vault, "decision", fields | later, old, confirms=any(fields.values()))
    if outcome or not old:
        write["state"] = outcome or "open"
    return writing.commit(vault, write)


def set_goal(
    vault: Vault,
    *,
    title: Annotated[str | None, "Same title updates."] = None,
    parent: Annotated[str | None, "Parent goal's id."] = None,
    state: Annotated[GoalState | None, "Default: open. Only one is current."] = None,
    id: Annotated[str | None, "A goal to update."] = None,
) -> Memory:
    """Add or update a goal in the tree. Make the task you start on `current`."""
    old = book.one(vault.entries, id, "goal") if id is not None else None
    if parent:
        parent = book.one(vault.entries, parent, "goal")["memory_id"]
    if title and not old:
        old = _open_goal_titled(vault, title, parent)
    if old:
        _check_tree(vault, old, parent, state)
    write = writing.prepare(vault, "goal", {"title": title, "parent": parent}, old)
    if state or not old:
        write["state"] = state or "open"
    replaced: list[Write] = [
        {"id": task["memory_id"], "if_version": task["version"], "state": "open"}
        for task in (_current_tasks(vault) if state == "current" else [])
        if task["memory_id"] != write.get("id")
    ]
    return writing.commit(vault, write, *replaced)


def note(
    vault: Vault,
    text: Annotated[str, "The lesson, or what the component does."],
    *,
    component: Annotated[str | None, "Its name. The same name updates it."] = None,
    files: Annotated[list[str] | None, "Its files, folders or globs."] = None,
    depends_on: Annotated[list[str] | None, "Components it uses."] = None,
    invariants: Annotated[list[str] | None, "What must stay true."] = None,
    links: Links = None,
) -> Memory:
    """Record a lesson for next time or, with `component`, describe a part of
    the system."""
    fields = {"text": text, "files": files, "links": links}
    if component is None:
        if depends_on or invariants:
            raise UsageError("Dependencies and invariants belong to a component: give its name.")
        return writing.commit(vault, writing.prepare(vault, "lesson", fields))
    drafts.in_range("The length of a component's name", len(component.strip()), 1, 100)
    topic = component_key(component)
    same = book.read(vault.entries, {"kinds": ["component"], "topics": [topic]})
    old = next((entry for entry in same if entry["is_own"]), None)
    parts = {"name": component, "depends_on": depends_on, "invariants": invariants}
    write = writing.prepare(vault, "component", fields | parts | {"text": text or None}, old)
    return writing.commit(vault, {**write, "topic": topic})


def record_failure(
    vault: Vault,
    *,
    error: Annotated[str | None, "The error's own lines, copied exactly."] = None,
    root_cause: Annotated[str | None, "Why it happened."] = None,
    fix: Annotated[str | None, "What solved it. Omit if unsolved."] = None,
    files: Files = None,
    id: Annotated[str | None, "An open failure to resolve."] = None,
) -> Memory:
    """Record an error with its root cause and fix once you have solved it. Any agent whose command
    fails the same way is then handed the fix."""
    old = book.one(vault.entries, id, "failure") if id is not None else None
    fields: Json = {"root_cause": root_cause or None, "fix": fix or None, "files": files}
    if error is not None:
        fields |= _described(error)
        old = old or _same_failure(vault, fields["pattern"])
        fields["seen"] = int(old["metadata"].get("seen", 1)) + 1 if old else 1
    if old and files and id is None:
        fields["files"] = [*book.texts(old, "files"), *files][-writing.MAX_ITEMS :]
    write = writing.prepare(vault, "failure", fields, old, confirms=bool(fix))
    write["state"] = "resolved" if write["metadata"].get("fix") else "open"
    if error is not None:
        write["topic"] = signature.topic(fields["pattern"])
    return writing.commit(vault, write)


def hand_off(
    vault: Vault,
    first_action: Annotated[str, "The one thing to do first."],
    *,
    done: Annotated[list[str] | None, "Finished."] = None,
    under_way: Annotated[list[str] | None, "Started, not finished."] = None,
    blocked: Annotated[list[str] | None, "Stuck, and on what."] = None,
    warnings: Annotated[list[str] | None, "Traps to avoid."] = None,
) -> Memory:
    """Call before you stop with work unfinished: the next session here, in any client, starts with
    this. Goals, decisions and lessons get attached."""
    attached = list(book.open_goals(vault.entries))[: writing.MAX_ITEMS - 2 * ATTACHED]
    for kind in ("decision", "lesson"):
        latest = book.read(vault.entries, {"kinds": [kind], "limit": ATTACHED})
        attached += [entry["memory_id"] for entry in latest]
    fields = {"done": done, "under_way": under_way, "blocked": blocked, "warnings": warnings}
    write = writing.prepare(vault, "handoff", {"first_action": first_action} | fields)
    write["metadata"]["attached"] = attached
    return writing.commit(vault, write)


def link(vault: Vault, entry_id: str, other_id: str) -> Memory:
    entry = book.one(vault.entries, entry_id)
    if book.one(vault.entries, other_id)["memory_id"] == entry["memory_id"]:
        raise UsageError("An entry cannot be linked to itself. Give two ids.")
    write = writing.prepare(vault, entry["kind"], {"links": [other_id]}, entry, confirms=False)
    return writing.commit(vault, write)


def confirm(vault: Vault, entry_id: str) -> Memory:
    """A person's word that an entry holds: it is no longer stale, or up for review."""
    entry = book.one(vault.entries, entry_id)
    return writing.commit(vault, writing.prepare(vault, entry["kind"], {"reviewed": True}, entry))


def component_key(name: str) -> str:
    return " ".join(texts.well_formed(name).casefold().split())


def _current_tasks(vault: Vault) -> list[Memory]:
    found = book.read(vault.entries, {"kinds": ["goal"], "states": ["current"]})
    return [task for task in found if task["is_own"]]


def _open_goal_titled(vault: Vault, title: str, parent: str | None) -> Memory | None:
    same = [
        goal
        for goal in book.open_goals(vault.entries).values()
        if book.field(goal, "title").strip().casefold() == title.strip().casefold()
        and (not parent or book.field(goal, "parent") == parent)
    ]
    if len(same) > 1:
        ids = ", ".join(map(book.short_id, same))
        raise UsageError(f"Several open goals have that title. Give a parent, or an id: {ids}.")
    return same[0] if same else None


def _check_tree(vault: Vault, goal: Memory, parent: str | None, state: str | None) -> None:
    goals = {each["memory_id"]: each for each in book.read(vault.entries, {"kinds": ["goal"]})}
    if parent and goal["memory_id"] in book.lineage(parent, goals):
        raise UsageError("A goal cannot be put under itself. Choose another parent.")
    below = [
        book.short_id(each)
        for each in goals.values()
        if each["state"] in book.OPEN_STATES and book.field(each, "parent") == goal["memory_id"]
    ]
    if below and state in ("done", "abandoned"):
        raise UsageError(f"Close or move the open goals under it first: {', '.join(below[:20])}.")


def _described(error: str) -> Json:
    """Of a long error, only the telling lines are kept."""
    from kemory import redaction

    drafts.in_range("The length of the error", len(error), 1, MAX_ERROR)
    plain = signature.without_colours(texts.well_formed(error))
    safe = redaction.redact(redaction.strip_private(plain)).strip()
    if not (lines := signature.of(safe)):
        raise UsageError("Nothing in that text identifies an error. Copy the error's message.")
    return {"error": "\n".join(signature.telling_lines(safe)), "pattern": lines}


def _same_failure(vault: Vault, lines: list[str]) -> Memory | None:
    filed = book.read(vault.entries, {"kinds": ["failure"], "topics": [signature.topic(lines)]})
    same = (entry for entry in filed if set(book.texts(entry, "pattern")) == set(lines))
    return next((entry for entry in same if entry["is_own"]), None)
