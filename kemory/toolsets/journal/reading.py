"""The questions that the journal answers. Each gives `items`; some add `why` to an item."""

import re
from collections import deque
from typing import Annotated, Literal

from kemory.errors import UsageError
from kemory.toolsets import staleness
from kemory.toolsets.journal import book, fixes
from kemory.toolsets.journal import files as paths
from kemory.toolsets.journal.recording import MAX_ERROR, component_key
from kemory.vault import drafts
from kemory.vault.interface import Json, Memory, Vault

LOW_CONFIDENCE = 0.5
MAX_LIMIT = 1000
_SCORES = {"right": 1.0, "partly": 0.5, "wrong": 0.0}

View = Literal[
    "failures", "decisions", "goals", "lessons", "components", "handoffs", "at_risk", "review"
]


def read(
    vault: Vault,
    *,
    view: Annotated[View | None, "Default: every kind."] = None,
    query: Annotated[str, "Words, or an error's text."] = "",
    files: Annotated[list[str] | None, "Only about these paths."] = None,
    id: Annotated[str | None, "One entry, with its links."] = None,
    limit: Annotated[int, "Default: 20."] = 20,
) -> Json:
    """Search the project's journal. Before debugging, try view=failures with the error as query.
    Before a change, view=at_risk with files gives the components and invariants it may break."""
    drafts.in_range("The limit", limit, 1, MAX_LIMIT)
    drafts.in_range("The length of the query", len(query), 0, MAX_ERROR)
    wanted = paths.relative(files or [], vault.project)
    extra: Json = {}
    if id is not None:
        found = _with_links(vault, id)
    elif view == "at_risk":
        found = _at_risk(vault, wanted)
    else:
        kinds = [view.removesuffix("s")] if view else book.KINDS
        found = (
            _to_review(vault) if view == "review" else book.read(vault.entries, {"kinds": kinds})
        )
        if view == "decisions":
            extra["calibration"] = calibration(found)
        if wanted:
            found = [entry for entry in found if paths.overlap(files_of(entry), wanted)]
        if query.strip():
            found = _matching(vault, found, query)
        elif view == "goals":
            found = _goal_tree(found)
    return {"items": staleness.marked(found[:limit], vault.project), "total": len(found)} | extra


def calibration(decisions: list[Memory]) -> Json:
    """How confidence compared with outcomes. `brier` is 0 at best, and 0.25 for always 0.5."""
    pairs = [
        (confidence, _SCORES[entry["state"]])
        for entry in decisions
        if entry["state"] in _SCORES and (confidence := _confidence(entry)) is not None
    ]

    def mean(values: list[float]) -> float | None:
        return round(sum(values) / len(values), 3) if values else None

    return {
        "decisions": len(pairs),
        "confidence": mean([said for said, _ in pairs]),
        "right": mean([score for _, score in pairs]),
        "brier": mean([(said - score) ** 2 for said, score in pairs]),
    }


def _confidence(decision: Memory) -> float | None:
    value = decision["metadata"].get("confidence")
    return value if isinstance(value, int | float) else None


def files_of(entry: Memory) -> list[str]:
    """Those given, and those of the project that its text names."""
    return [*book.texts(entry, "files"), *staleness.stamped_paths(entry)]


def _matching(vault: Vault, entries: list[Memory], query: str) -> list[Memory]:
    """The same error first, then whatever shares most of the query's words."""
    by_id = {entry["memory_id"]: entry for entry in entries}
    same = [
        by_id.pop(failure["memory_id"]) | {"why": "the same error"}
        for failure in fixes.occurring_in(vault.entries, query, ["open", "resolved"])
        if failure["memory_id"] in by_id
    ]
    asked = list(dict.fromkeys(re.findall(r"\w+", query[-2000:].casefold())))
    scored = []
    for entry in by_id.values():
        content = entry["content"].casefold()
        shared = sum(len(word) for word in asked if word in content)
        if shared and 2 * shared >= sum(map(len, asked)):
            scored.append(((query.strip().casefold() in content, shared), entry))
    return [*same, *(entry for _, entry in sorted(scored, key=lambda x: x[0], reverse=True))]


def _goal_tree(goals: list[Memory]) -> list[Memory]:
    """Open goals first, so that a limit cuts finished ones."""
    tree = book.as_tree([goal for goal in goals if goal["state"] in book.OPEN_STATES])
    return [*tree, *book.as_tree([g for g in goals if g["state"] not in book.OPEN_STATES])]


def _to_review(vault: Vault) -> list[Memory]:
    goals = {goal["memory_id"]: goal for goal in book.read(vault.entries, {"kinds": ["goal"]})}
    listed = []
    for decision in book.read(vault.entries, {"kinds": ["decision"], "states": ["open"]}):
        reasons = []
        if (confidence := _confidence(decision)) is not None and confidence < LOW_CONFIDENCE:
            reasons.append("low confidence")
        served = book.lineage(book.field(decision, "goal"), goals).values()
        if not any(goal["state"] in book.OPEN_STATES for goal in served):
            reasons.append("tied to no open goal")
        if reasons and not decision["metadata"].get("reviewed"):
            listed.append(decision | {"why": ", ".join(reasons)})
    return listed


def _at_risk(vault: Vault, changed: list[str]) -> list[Memory]:
    """The components that hold the files, all that depend on those, then entries on the files."""
    if not changed:
        raise UsageError("Give the files that changed, or are about to.")
    entries = book.read(vault.entries, {"kinds": ["component", "decision", "failure", "lesson"]})
    components = [entry for entry in entries if entry["kind"] == "component"]
    users: dict[str, list[Memory]] = {}
    for component in components:
        for name in book.texts(component, "depends_on"):
            users.setdefault(component_key(name), []).append(component)

    def touched(candidates: list[Memory]) -> list[Memory]:
        hits = ((entry, paths.overlap(changed, files_of(entry))) for entry in candidates)
        return [entry | {"why": f"about {', '.join(hit[:3])}"} for entry, hit in hits if hit]

    reached = {component["memory_id"]: component for component in touched(components)}
    waiting = deque(reached.values())
    while waiting:
        name = book.field(waiting.popleft(), "name")
        for user in users.get(component_key(name), []):
            if user["memory_id"] not in reached:
                reached[user["memory_id"]] = user | {"why": f"depends on {name}"}
                waiting.append(user)
    return [*reached.values(), *touched([e for e in entries if e["kind"] != "component"])]


def _with_links(vault: Vault, entry_id: str) -> list[Memory]:
    """A link is kept at one end and read from both, so that the two cannot disagree."""
    entry = book.one(vault.entries, entry_id)
    others = book.read(vault.entries, {"kinds": book.KINDS})
    linked = [
        other | {"why": why}
        for other in others
        if other["memory_id"] != entry["memory_id"]
        and (why := _link(entry, other, 0) or _link(other, entry, 1))
    ]
    return [entry, *sorted(linked, key=lambda other: other["kind"] == "handoff")]


def _link(source: Memory, target: Memory, end: int) -> str:
    """What the target is to the source, or with `end` 1, what the source is to the target."""
    target_id, kinds = target["memory_id"], (source["kind"], target["kind"])
    if target_id in book.texts(source, "links"):
        return "linked"
    if target_id in book.texts(source, "attached"):
        return ("attached", "has it attached")[end]
    if target_id in (book.field(source, "goal"), book.field(source, "parent")):
        return ("the goal that it serves", "serves it")[end]
    if kinds == ("component", "component"):
        used = map(component_key, book.texts(source, "depends_on"))
        is_used = component_key(book.field(target, "name")) in used
        return ("a dependency", "depends on it")[end] if is_used else ""
    if kinds in (("failure", "decision"), ("component", "decision"), ("component", "failure")):
        shared = paths.overlap(files_of(target), files_of(source))
        return f"also about {shared[0]}" if shared else ""
    return ""
