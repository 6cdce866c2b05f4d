"""Codex's record of approved hooks: reading it, and keeping it true when we remove handlers.

Its keys are `FILE:event_name:GROUP:HANDLER`, so a removal shifts the hooks after it.
"""

import os
import re
import shutil
from pathlib import Path

from kemory.connect import commands, hooks, locations, probe, templates
from kemory.connect.host import Hooks, Host
from kemory.editing.document import Document, KeyPath, read_document
from kemory.errors import KemoryError

Moves = dict[str, str | None]  # From a position to the new one; None if the handler is gone.


def moves(spec: Hooks, before: Document, after: Document) -> Moves:
    """Where the handlers went. Ours keep their order among themselves, as do the user's."""
    new = _positions(spec, after)
    went: Moves = {}
    for kind, positions in _positions(spec, before).items():
        remaining = iter(new.get(kind, []))
        went |= {position: next(remaining, None) for position in positions}
    return {old: position for old, position in went.items() if old != position}


def follow(spec: Hooks, hook_file: Path, went: Moves, document: Document) -> None:
    at = tuple(spec.approvals_at)
    state = document.get(at)
    if not isinstance(state, dict):
        return
    moved, stale = {}, []
    for key, approval in state.items():
        file = key.rsplit(":", 3)[0]
        position = key[len(file) + 1 :]
        if position in went and _is_same(file, hook_file):
            stale.append(key)
            if went[position]:
                moved[f"{file}:{went[position]}"] = approval
    for key, approval in moved.items():
        document.set((*at, key), approval)
    for key in stale:
        if key not in moved:
            document.remove((*at, key))
            document.prune(at)


def pending(host: Host, spec: Hooks) -> int:
    """How many of our hooks the client skips for want of approval."""
    hook_file = locations.choose(spec.file)
    state = read_document(locations.choose(host.server.file)).get(tuple(spec.approvals_at))
    approved = set()
    for key, approval in state.items() if isinstance(state, dict) else ():
        file = key.rsplit(":", 3)[0]
        is_on = isinstance(approval, dict) and approval.get("enabled", True)
        if is_on and approval.get("trusted_hash") and _is_same(file, hook_file):
            approved.add(key[len(file) + 1 :])
    by_kind = _positions(spec, read_document(hook_file))
    ours = {position for (_, kind), listed in by_kind.items() if kind for position in listed}
    return len(ours - approved) or _changed_since_approval(host)


def _changed_since_approval(host: Host) -> int:
    """Only the client knows how it hashes a hook. If it cannot be asked, the record stands."""
    program = next(filter(None, map(shutil.which, host.detect.commands)), None)
    if not program:
        return 0
    argv = [program, "app-server", "-c", "features.plugins=false"]
    try:
        answer = probe.ask(argv, "hooks/list", {"cwds": [str(Path.home())]}, dict(os.environ))
        listed = [hook for listing in answer["data"] for hook in listing["hooks"]]
        ours = [hook for hook in listed if commands.hook_call(hook.get("command") or "")]
        return sum(hook["trustStatus"] in ("untrusted", "modified") for hook in ours)
    except KemoryError, LookupError, TypeError:
        return 0


def _is_same(file: str, hook_file: Path) -> bool:
    return os.path.realpath(file) == os.path.realpath(hook_file)


def _positions(spec: Hooks, document: Document) -> dict[tuple[str, str | None], list[str]]:
    """Handlers' positions, by event and by our kind of hook (None for the user's)."""
    ours: dict[KeyPath, str] = {found.at: found.kind for found in hooks.find(spec, document)}
    positions: dict[tuple[str, str | None], list[str]] = {}
    for path, _ in templates.strings(document.data):
        match path:
            case ("hooks", str(event), group, "hooks", index, "type"):
                name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
                listed = positions.setdefault((event, ours.get(path[:-1])), [])
                listed.append(f"{name}:{group}:{index}")
    return positions
