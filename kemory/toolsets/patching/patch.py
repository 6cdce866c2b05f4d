"""A plan's edits as changes to files, checked anew whenever they are worked out."""

import difflib
import hashlib
import os
import stat
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kemory.errors import Conflict, UsageError
from kemory.toolsets.patching import scope
from kemory.toolsets.patching.source import MAX_BYTES, Line, Source
from kemory.vault.interface import Json

MAX_EDITS = 200
_FORMS = ({"path", "old", "new"}, {"path", "content"}, {"path", "delete"})


@dataclass(frozen=True)
class FileChange:
    name: str
    before: bytes | None
    after: bytes | None
    mode: int  # For when the file has to be created.
    diff: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def describe(self) -> Json:
        warnings = list(self.warnings)
        return {"path": self.name, "action": self.action, "diff": self.diff, "warnings": warnings}


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def read(root: Path, name: str) -> bytes | None:
    path = scope.locate(root, name)
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{name} is not a file of up to {MAX_BYTES:,} bytes.")
    return path.read_bytes()


def changes(root: Path, edits: object, seen: Json) -> list[FileChange]:
    """`seen` has the digest of each file that the model was shown, or None if it is to be new."""
    by_file = _by_file(edits)
    found = [_change(root, name, its_edits, seen) for name, its_edits in by_file.items()]
    return [change for change in found if change.before != change.after]


def _by_file(edits: object) -> dict[str, list[Json]]:
    if not isinstance(edits, list) or len(edits) > MAX_EDITS:
        raise UsageError(f"`edits` must be a list of up to {MAX_EDITS} edits.")
    by_file: dict[str, list[Json]] = {}
    for edit in edits:
        if not (isinstance(edit, dict) and set(edit) in _FORMS and _is_well_typed(edit)):
            raise UsageError("An edit has `path`, and `old` and `new`, or `content`, or `delete`.")
        by_file.setdefault(edit["path"].removeprefix("./"), []).append(edit)
    folded = Counter(name.casefold() for name in by_file)
    for name in by_file:
        folders = (folder.as_posix() for folder in Path(name.casefold()).parents)
        if folded[name.casefold()] > 1 or any(folder in folded for folder in folders):
            raise UsageError(f"{name!r} clashes with another path in the plan.")
    return by_file


def _is_well_typed(edit: Json) -> bool:
    texts = [value for field, value in edit.items() if field != "delete"]
    return edit.get("delete", True) is True and all(
        isinstance(one, str) and "\0" not in one and one.encode(errors="replace").decode() == one
        for one in texts
    )


def _change(root: Path, name: str, edits: list[Json], seen: Json) -> FileChange:
    before = read(root, name)
    if digest(before) != seen.get(name):
        if name in seen:
            raise Conflict(f"{name} has changed since it was read for the plan.")
        raise UsageError(f"{name} exists, and was not read for the plan.")
    source = Source(name, before or b"")
    old_lines, exists = list(source.lines), before is not None
    for edit in edits:
        if "content" in edit and source.lines:
            raise UsageError(f"{name} exists, so it is edited with `old` and `new`.")
        if "content" not in edit and not exists:
            raise UsageError(f"There is no file {name}.")
        exists = "delete" not in edit
        if exists:
            source.replace(edit.get("old", ""), edit["new" if "old" in edit else "content"])
    after, new_lines = (source.content, source.lines) if exists else (None, [])
    if len(after or b"") > MAX_BYTES:
        raise UsageError(f"{name} would have more than {MAX_BYTES:,} bytes.")
    mode = _usual_mode() if before is None else stat.S_IMODE((root / name).stat().st_mode)
    warnings = scope.warnings(root, name)
    if {line for line in old_lines if line.has_secret} - set(new_lines):
        warnings.append(f"{name} loses a line that holds a secret.")
    labels = (
        "/dev/null" if before is None else f"a/{name}",
        f"b/{name}" if exists else "/dev/null",
    )
    diff = _diff(labels, old_lines, new_lines)
    return FileChange(name, before, after, mode, diff, tuple(warnings))


def _diff(labels: tuple[str, str], old: list[Line], new: list[Line]) -> str:
    """Unlike a config's diff, it hides nothing that is added: a person approves just this."""
    body = list(difflib.unified_diff([one.shown for one in old], [one.shown for one in new]))[2:]
    lines = [f"--- {labels[0]}", f"+++ {labels[1]}"]
    for line in body:
        lines.append(visible(line.removesuffix("\n")))
        lines += [] if line.endswith("\n") else ["\\ No newline at end of file"]
    return "\n".join(lines) + "\n"


def visible(line: str) -> str:
    """Control and zero-width characters are spelt out."""
    return "".join(c if c.isprintable() or c == "\t" else f"‹U+{ord(c):04X}›" for c in line)


def _usual_mode() -> int:
    mask = os.umask(0o077)  # There is no other way to read it.
    os.umask(mask)
    return 0o666 & ~mask
