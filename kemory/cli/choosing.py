"""Which clients a command means: by `--host`, `--config` and `--scope`, or by asking."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from kemory.cli import output
from kemory.errors import Cancelled, KemoryError, UsageError
from kemory.text import count

if TYPE_CHECKING:
    from kemory.connect.host import Host
    from kemory.connect.status import Status


class Scope(StrEnum):
    USER = "user"
    PROJECT = "project"


def to_connect(options: list[str] | None, scope: Scope | None, *, ask: bool = False) -> list[Host]:
    """Those named; with no options, those found."""
    from kemory.connect import status

    known, ids = _known(options, scope)
    if not options:
        ids = [id for id in known if _is_present(known[id])]
        if ask and ids:
            ids = _pick("Connect", [status.of(known[id]) for id in ids])
    elif "all" in ids:
        present = [id for id in known if _is_present(known[id])]
        ids = [id for id in dict.fromkeys(present + ids) if id != "all"]
    if not ids and (options or scope is Scope.PROJECT):
        raise KemoryError("Found no AI client. Name one with --host: `kemory hosts` lists them.")
    return [known[id] for id in ids]


def to_disconnect(
    options: list[str] | None, scope: Scope | None, *, ask: bool
) -> tuple[list[Host], list[str]]:
    """The clients, and the ids that the user singled out."""
    from kemory.connect import status

    known, ids = _known(options, scope)
    if not options:
        found = [row for row in map(status.of, known.values()) if row.connected]
        if not (ask and found):
            return list(known.values()), []
        ids = _pick("Disconnect", found)
        if len(ids) == len(found):  # With those that have only hooks.
            return list(known.values()), ids
    return [known[id] for id in (known if "all" in ids else ids)], ids


def in_file(file: Path, options: list[str] | None, scope: Scope | None) -> tuple[Host, str]:
    """The host for `--config`, and the id of the client whose shape of entry it has, if any."""
    from kemory.connect import custom

    if scope is Scope.PROJECT:
        raise UsageError("--config names the file, so leave out --scope.")
    known, ids = _known(options, scope)
    if len(ids) > 1 or "all" in ids:
        raise UsageError("With --config, --host can name only the one client that reads the file.")
    like = ids[0] if ids else ""
    return custom.host(file, known.get(like)), like


def _known(options: list[str] | None, scope: Scope | None) -> tuple[dict[str, Host], list[str]]:
    from kemory.connect import projects, registry

    known, ids = registry.load(), registry.split_ids(options) if options else []
    if scope is not Scope.PROJECT:
        return known, ids
    root = projects.root()
    in_project = {id: found for id, host in known.items() if (found := host.for_project(root))}
    if names := ", ".join(known[id].name for id in ids if id != "all" and id not in in_project):
        raise UsageError(f"A repository has no config file for {names}. Leave out --scope project.")
    return in_project, ids


def _is_present(host: Host) -> bool:
    from kemory.connect import status

    # An entry in a repository is no sign: clients share files there.
    return host.is_installed() or (not host.root and status.of(host).connected)


def _pick(verb: str, found: list[Status]) -> list[str]:
    if not output.is_interactive():
        names = ",".join(row.id for row in found)
        raise UsageError(f"There is no terminal to ask on. Pass --host all, or some of: {names}.")
    import questionary
    from prompt_toolkit.output import create_output

    width = max(len(row.name) for row in found)
    output.note(f"Found {count(len(found), 'client')}:")
    for row in found:
        output.note(f"  {row.name:<{width}}  {state(row):<10}  {memory(row)}")
    output.note()
    screen = create_output(sys.stderr)  # Stdout may be a pipe that awaits JSON.
    everything, some = f"{verb} all", "Choose some"
    choices = [everything, some, "Cancel"]
    answer = questionary.select(f"{verb} these clients?", choices, output=screen).unsafe_ask()
    ids = [row.id for row in found] if answer == everything else []
    if answer == some:
        ids = questionary.checkbox(
            "Which?",
            [questionary.Choice(row.name, row.id) for row in found],
            instruction="(Space marks, Enter confirms)",
            validate=lambda marked: bool(marked) or "Mark one with Space, or press Ctrl+C.",
            output=screen,
        ).unsafe_ask()
    if not ids:
        raise Cancelled("Cancelled. Nothing was changed.")
    return ids


def state(row: Status) -> str:
    if row.error:
        return "unreadable"
    return "connected" if row.connected else "ready" if row.installed else "not found"


def memory(row: Status) -> str:
    return "tools and automatic memory" if row.automatic_memory else "tools"
