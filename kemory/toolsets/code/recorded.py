"""The journal's decisions and failures about the files in an answer."""

import time

from kemory import text
from kemory.toolsets import notes, staleness
from kemory.toolsets.journal import book, reading
from kemory.toolsets.journal.files import overlap
from kemory.vault.interface import EntryStore, Json, Vault

_MOST = 5
_WIDTH = 300
_COPY_SECONDS = 1


def about(vault: Vault, paths: list[str]) -> list[Json]:
    """Those on the best result first, and among them the newest."""
    if not paths:
        return []
    entries = book.read(_entries(vault), {"kinds": ["decision", "failure"]})
    touching = [(e, hit) for e in entries if (hit := overlap(paths, reading.files_of(e)))]
    touching = sorted(touching, key=lambda pair: paths.index(pair[1][0]))[:_MOST]
    marked = staleness.marked([entry for entry, _ in touching], vault.project)
    return [
        {
            "id": entry["memory_id"],
            "kind": entry["kind"],
            "label": book.label(entry),
            "paths": hit[:3],
            "content": notes.defuse(_brief(entry["content"])),
        }
        for entry, (_, hit) in zip(marked, touching, strict=True)
    ]


def _entries(vault: Vault) -> EntryStore:
    """Our own server's come from the copy that hooks read, so a search never hangs with it."""
    from kemory.toolsets import brief
    from kemory.vault import copied_entries, project_copy, server

    if not isinstance(vault, server.ServerVault):
        return vault.entries
    copy = project_copy.ProjectCopy(vault.environment, vault.project, brief.namespaces())
    return copied_entries.CopiedEntries(copy, vault.author, time.monotonic() + _COPY_SECONDS)


def _brief(content: str) -> str:
    """Both ends, since a failure's fix follows an error of any length."""
    line = text.one_line(content, len(content) + 1)
    fix = content.partition("\nFix: ")[2]
    if len(line) <= _WIDTH or not fix:
        return text.one_line(line, _WIDTH)
    return f"{text.one_line(line, _WIDTH // 3)} Fix: {text.one_line(fix, 2 * _WIDTH // 3)}"
