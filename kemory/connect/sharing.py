"""Clients that share a file, or load each other's: it holds one entry and one set of hooks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from kemory.connect import hooks, locations, registry, status
from kemory.connect.host import Host
from kemory.editing.document import read_document
from kemory.errors import KemoryError


def lenders(host: Host) -> list[Host]:
    """The clients whose entries in this repository the host loads as well as its own."""
    if not (host.root and host.loads):
        return []
    known = registry.load()
    found = (known[id].for_project(host.root) for id in host.loads if id in known)
    return [one for one in found if one and _entry_file(one) != _entry_file(host)]


def borrowed_entry(host: Host, env: str, connecting: Sequence[Host] = ()) -> Path | None:
    """Another client's file that gives the host its entry, or is about to."""
    for lender in lenders(host):
        if _entry_file(lender) in map(_entry_file, connecting) or _has_entry(lender, env):
            return _entry_file(lender)
    return None


def needing_entry(host: Host, staying: Iterable[Host]) -> list[Host]:
    """Those that stay, as their own hooks show, and have no entry but the host's."""
    if not host.root:  # Only a repository's entries are shared.
        return []
    file = _entry_file(host)
    return [
        other
        for other in staying
        if file in map(_entry_file, (other, *lenders(other)))
        and (_entry_file(other) == file or not _has_entry(other))
        and _hook_file(other) != _hook_file(host)
        and _has_hooks(other)
    ]


def needing_hooks(host: Host, staying: Iterable[Host]) -> list[Host]:
    """Those that stay, as their own entry shows, and read the host's hook file."""
    file = _hook_file(host)
    return [
        other
        for other in staying
        if file
        and _hook_file(other) == file
        and _entry_file(other) != _entry_file(host)
        and _has_entry(other)
    ]


def _entry_file(host: Host) -> Path:
    return locations.choose(host.server.file)


def _hook_file(host: Host) -> Path | None:
    return locations.choose(host.hooks.file) if host.hooks else None


def _has_entry(host: Host, env: str | None = None) -> bool:
    try:
        return bool(status.launched(host, env))
    except KemoryError, OSError:
        return False


def _has_hooks(host: Host) -> bool:
    try:
        spec = host.hooks
        return bool(spec and hooks.find(spec, read_document(locations.choose(spec.file))))
    except KemoryError, OSError:
        return False
