"""Secrets in the clients' MCP configs and transcripts."""

import os
from pathlib import Path

from kemory import paths
from kemory.audit.reading import scan_file
from kemory.audit.report import Scan, Unchecked, shown
from kemory.connect import locations, registry
from kemory.hook import past
from kemory.text import count
from kemory.vault.interface import Progress


def scan(progress: Progress) -> Scan:
    """A repository's own configs are read with the repository."""
    result = Scan(unchecked=[Unchecked("A host file", shown(why)) for why in registry.problems()])
    hosts = registry.load().values()
    places = dict.fromkeys(p for host in hosts for p in locations.candidates(host.server.file))
    configs = [path for path in places if _may_exist(path)]
    configs += _files_in(Path(paths.state("backups")), result)
    transcripts = [path for client in past.CLIENTS for path in _transcripts(client, result)]
    for source, files in (("config", configs), ("transcript", transcripts)):
        for done, file in enumerate(files):
            progress(f"Reading {source}s", done, len(files))
            result.leaks += scan_file(result, file, source, locations.tilde(file))
        result.checked.append(count(len(files), f"client {source}"))
    return result


def _transcripts(client: str, result: Scan) -> list[Path]:
    """More than `import` reads: also subagents' transcripts, saved tool output and old formats."""
    folder = past.folder(client)
    tops = past.CLIENTS[client][2].partition("/")[0]
    files = [file for top in sorted(folder.glob(tops)) for file in _files_in(top, result)]
    if _may_exist(folder) and not os.access(folder, os.R_OK | os.X_OK):
        result.unchecked.append(Unchecked(shown(locations.tilde(folder)), "Permission denied"))
    history = (folder if client == "codex" else folder.parent) / "history.jsonl"
    files += [history] * _may_exist(history)
    return [file for file in files if file.suffix in (".jsonl", ".json", ".txt", ".md")]


def _files_in(folder: Path, result: Scan) -> list[Path]:
    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            name = shown(locations.tilde(error.filename))
            result.unchecked.append(Unchecked(name, error.strerror or "unreadable"))

    return sorted(
        Path(at, name) for at, _, names in os.walk(folder, onerror=note) for name in names
    )


def _may_exist(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
