"""Keeps Codex's record of approved hooks true when we remove handlers.

Its keys are `FILE:event_name:GROUP:HANDLER`, so a removal shifts the hooks after it.
"""

import os
import re
from pathlib import Path

from kemory.connect import hooks, templates
from kemory.connect.registry import Hooks
from kemory.editing.document import Document, KeyPath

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
        if position in went and os.path.realpath(file) == os.path.realpath(hook_file):
            stale.append(key)
            if went[position]:
                moved[f"{file}:{went[position]}"] = approval
    for key, approval in moved.items():
        document.set((*at, key), approval)
    for key in stale:
        if key not in moved:
            document.remove((*at, key))
            document.prune(at)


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
