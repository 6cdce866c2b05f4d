"""Keeping a repository's plan, writing all of its files or none, and taking them back."""

import json
from base64 import b64decode, b64encode
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from kemory import files, paths
from kemory.editing import plan as editing
from kemory.editing.undo import remove_folders, state_name
from kemory.errors import Conflict, KemoryError, NotFound, UsageError
from kemory.toolsets.patching import patch, scope, tidying
from kemory.toolsets.patching.patch import FileChange
from kemory.vault.interface import Json

_PLAN_AGAIN = "Run `kemory code plan TASK`."


def save(root: Path, plan: Json) -> None:
    """It replaces the repository's earlier plan."""
    tidying.forget_deleted_checkouts()
    tidying.remember(root, plan["seen"])
    _keep(root, "plan", plan)


def pending(root: Path) -> tuple[Json, list[FileChange]]:
    plan = _kept(root, "plan", {"task", "summary", "steps", "edits", "seen"})
    if not plan:
        raise NotFound(f"No plan is waiting for this repository. {_PLAN_AGAIN}")
    try:
        changes = patch.changes(root, plan["edits"], plan["seen"])
    except (Conflict, UsageError) as error:
        was_cut_short = (_kept(root, "undo", {"files"}) or {}).get("is_unfinished")
        step = "Run `kemory code apply --undo`: the last apply was cut short."
        raise type(error)(f"{error} {step if was_cut_short else _PLAN_AGAIN}") from None
    _check(root, changes)  # Before anyone is asked.
    return plan, changes


def apply(root: Path, plan: Json, changes: list[FileChange]) -> None:
    """Write exactly `changes`, which a person has seen."""
    with _alone(root):
        _check(root, changes)
        earlier = _kept(root, "undo", {"files"})
        record = {"task": plan["task"], "files": [_backup(change) for change in changes]}
        try:
            _keep(root, "undo", record | {"is_unfinished": True})  # First, in case we are killed.
            _write_all(root, changes)
        except BaseException:
            if not any(_is_written(root, change) for change in changes):
                _keep(root, "undo", earlier)
            raise
        _keep(root, "undo", record)
        if _kept(root, "plan", set()) == plan:
            _keep(root, "plan", None)


def undoable(root: Path) -> tuple[str, list[FileChange]]:
    """The last patch's task, and the changes that take it back."""
    record = _kept(root, "undo", {"task", "files"})
    if not record:
        raise NotFound("There is no patch to undo in this repository.")
    changes = []
    for one in record["files"]:
        original = None if one["before"] is None else b64decode(one["before"])
        now = patch.read(root, one["path"])
        if now == original:
            continue
        if patch.digest(now) != one["after"]:
            raise Conflict(
                f"{one['path']} was edited after the patch, so nothing was undone. Take that edit "
                f"back first, or restore by hand from {paths.state('backups')}."
            )
        changes.append(FileChange(one["path"], now, original, one["mode"]))
    return record["task"], changes


def undo(root: Path, changes: list[FileChange]) -> None:
    with _alone(root):
        _check(root, changes)
        _write_all(root, changes)
        _keep(root, "undo", None)


def _check(root: Path, changes: list[FileChange]) -> None:
    """Refuses a file that is read-only or has changed."""
    for change in changes:
        editing.preview(_edit(root, change))


def _write_all(root: Path, changes: list[FileChange]) -> None:
    begun: list[FileChange] = []
    try:
        for change in changes:
            begun.append(change)
            editing.apply(_edit(root, change))
    except BaseException as error:
        if stuck := [change.name for change in reversed(begun) if not _put_back(root, change)]:
            raise KemoryError(
                f"{str(error) or 'Interrupted.'} These could not be put back: "
                f"{', '.join(stuck)}. Correct that, then run `kemory code apply --undo`."
            ) from error
        raise


def _put_back(root: Path, change: FileChange) -> bool:
    try:
        if _is_written(root, change):
            editing.apply(_edit(root, replace(change, before=change.after, after=change.before)))
        remove_folders((root / change.name).parent)  # Made for a file that was never written.
    except KemoryError, OSError:
        return False
    return True


def _is_written(root: Path, change: FileChange) -> bool:
    return patch.read(root, change.name) == change.after


def _edit(root: Path, change: FileChange) -> editing.Edit:
    def swap(now: bytes | None) -> bytes | None:
        if now != change.before:
            raise Conflict(f"{change.name} has changed meanwhile. Run the command again.")
        return change.after

    return editing.Edit(scope.locate(root, change.name), swap, ours=False, new_mode=change.mode)


def _backup(change: FileChange) -> Json:
    """Its own copy, since only the last few of `editing`'s backups are kept."""
    before = None if change.before is None else b64encode(change.before).decode()
    after = patch.digest(change.after)
    return {"path": change.name, "before": before, "after": after, "mode": change.mode}


def _alone(root: Path) -> AbstractContextManager[None]:
    return editing.locked(root, "patching this repository")


def _file(root: Path, kind: str) -> Path:
    return Path(paths.state("patches", f"{state_name(root)}.{kind}.json"))


def _keep(root: Path, kind: str, record: Json | None) -> None:
    if record is None:
        _file(root, kind).unlink(missing_ok=True)
    else:
        paths.private_folder("patches")
        files.write_atomic(_file(root, kind), json.dumps(record, indent=1).encode())


def _kept(root: Path, kind: str, fields: set[str]) -> Json | None:
    try:
        record = json.loads(_file(root, kind).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        record = None
    if not (isinstance(record, dict) and fields <= record.keys()):
        raise KemoryError(f"{_file(root, kind)} is damaged. Delete it, and try again.")
    return record
