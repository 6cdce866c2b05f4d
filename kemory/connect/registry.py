"""The clients that kemory knows, each read from one file in `hosts/` or the user's own."""

import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kemory import paths, reading
from kemory.connect import host_checks, locations
from kemory.connect.host import (
    Detect,
    Event,
    Hooks,
    HookScripts,
    Host,
    Plugin,
    Script,
    Server,
    followed,
)
from kemory.errors import UsageError

_SECTIONS = {
    "server": Server,
    "detect": Detect,
    "hooks": Hooks,
    "hook_scripts": HookScripts,
    "script": Script,
    "plugin": Plugin,
}


def load() -> dict[str, Host]:
    """Every host that exists on this system, by id."""
    hosts, _ = _current()
    return {
        id: replace(host, hooks=host.hooks and followed(host.hooks))
        for id, host in hosts.items()
        if locations.candidates(host.server.file)
    }


def problems() -> list[str]:
    """Why each of the user's host files that is being skipped cannot be used."""
    return _current()[1]


def shipped() -> dict[str, Host]:
    """Our own hosts, without the user's files."""
    return _read(paths.shipped("hosts"), ())[0]


def _current() -> tuple[dict[str, Host], list[str]]:
    return _read(paths.shipped("hosts"), tuple(sorted(Path(paths.state("hosts")).glob("*.toml"))))


@cache
def _read(folder: str, user_files: tuple[Path, ...]) -> tuple[dict[str, Host], list[str]]:
    files = sorted(Path(folder).glob("*.toml"), key=lambda file: file.stem)
    tables = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}
    hosts = {id: _build(id, tables) for id in tables}
    skipped = []
    for file in user_files:
        id = file.stem.lower()
        try:
            table = _merged(tables.get(id, {}), reading.toml_table(file))
            host = _build(id, tables | {id: table})
            host_checks.check(host)
            hosts[id] = host
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
            skipped.append(
                f"{file} is skipped: {cause.replace('.__init__()', '')}. Fix or delete it."
            )
            print(f"Warning: {skipped[-1]}", file=sys.stderr)
    return hosts, skipped


def _merged(shipped: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The user's keys replace ours one by one, also within a section."""
    shared = (
        key for key in own if isinstance(own[key], dict) and isinstance(shipped.get(key), dict)
    )
    return shipped | own | {key: shipped[key] | own[key] for key in shared}


def split_ids(options: list[str]) -> list[str]:
    """The distinct ids in repeated, comma-separated `--host` options, `all` included."""
    ids = [word.strip().lower() for option in options for word in option.split(",")]
    known = load()
    for id in ids:
        if id not in (*known, "all"):
            raise UsageError(f"Unknown host {id!r}. Choose from: {', '.join(known)}, all.")
    return list(dict.fromkeys(ids))


def _build(id: str, tables: dict[str, dict[str, Any]]) -> Host:
    table = dict(tables[id])
    if isinstance(table.get("hooks"), str):
        table["hooks"] = tables[table["hooks"]]["hooks"]
    for section in table.keys() & {"hooks", "hook_scripts"}:
        table[section] = table[section] | {"events": list(_events(table[section]["events"]))}
    sections = {name: build(**table[name]) for name, build in _SECTIONS.items() if name in table}
    return Host(id, **(table | sections))


def _events(by_kind: dict[str, Any]) -> Iterator[Event]:
    for kind, listed in by_kind.items():
        if not isinstance(listed, list):
            raise ValueError(f"events.{kind} must be a list")
        yield from (Event(kind, e) if isinstance(e, str) else Event(kind, **e) for e in listed)
