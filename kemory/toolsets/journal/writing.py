"""What every write to the journal shares: checks, the readable text, links and file stamps."""

from kemory.errors import UsageError
from kemory.toolsets import staleness
from kemory.toolsets.journal import book, files
from kemory.vault import drafts
from kemory.vault.interface import Json, Memory, Vault, Write

MAX_TEXT = 4000
MAX_ITEMS = 100

# The fields that make up the text which recall finds, in order. The first one is required.
_WORDING = {
    "decision": {
        "choice": "Decided",
        "reason": "Because",
        "rejected": "Rejected",
        "confidence": "Confidence",
        "outcome_note": "Outcome",
    },
    "goal": {"title": "Goal"},
    "lesson": {"text": "Lesson"},
    "component": {
        "name": "Component",
        "text": "Role",
        "invariants": "Invariants",
        "depends_on": "Depends on",
    },
    "failure": {"error": "Error", "fix": "Fix", "root_cause": "Root cause"},
    "handoff": {
        "first_action": "First action",
        "warnings": "Warnings",
        "blocked": "Blocked",
        "under_way": "Under way",
        "done": "Done",
    },
}


def wording(kind: str, fields: Json) -> list[str]:
    lines = []
    for name, label in (_WORDING[kind] | {"files": "Files"}).items():
        if (value := fields.get(name)) not in (None, "", []):
            lines.append(f"{label}: {'; '.join(value) if isinstance(value, list) else value}")
    return lines


def prepare(
    vault: Vault, kind: str, given: Json, old: Memory | None = None, *, confirms: bool = True
) -> Write:
    """A write of the fields that are not None. If it `confirms`, the entry is no longer stale."""
    changes: Json = {
        name: _checked(name, value) for name, value in given.items() if value is not None
    }
    if "files" in changes:
        changes["files"] = files.relative(changes["files"], vault.project)
    if "links" in changes:
        linked = [book.one(vault.entries, each)["memory_id"] for each in changes["links"]]
        changes["links"] = list(
            dict.fromkeys([*(book.texts(old, "links") if old else []), *linked])
        )
    # Field by field, so that an unclosed <private> tag takes no other field with it.
    fields = (old["metadata"] if old else {}) | drafts.prepare({"metadata": changes})[0]["metadata"]
    if not str(fields.get(required := next(iter(_WORDING[kind])), "")).strip():
        raise UsageError(f"A {kind} needs its {required}.")
    content = "\n".join(wording(kind, fields))
    if vault.project.root and (confirms or not old):
        fields.pop(staleness.KEY, None)
        if stamps := staleness.stamps(content, fields, None, vault.project):
            fields[staleness.KEY] = stamps
    if old:
        place: Write = {"id": old["memory_id"], "if_version": old["version"]}
        return {**place, "content": content, "metadata": fields}
    return {"kind": kind, "content": content, "metadata": fields}


def commit(vault: Vault, *writes: Write) -> Memory:
    """The entry of the first write, as it is shown."""
    return staleness.Checker(vault.project).mark(vault.entries.write(list(writes))[0])


def _checked(name: str, value: object) -> object:
    if isinstance(value, list):
        drafts.in_range(f"The number of {name}", len(value), 0, MAX_ITEMS)
        return [checked for item in value if (checked := _checked(name, item))]
    if isinstance(value, str):
        drafts.in_range(f"The length of {name}", len(value), 0, MAX_TEXT)
        return value.strip()
    return value
