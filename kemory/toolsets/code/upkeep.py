"""Building the index ahead of a search, and saying what it holds."""

import os

from kemory.project import Project
from kemory.toolsets.code import files, indexing, meaning, store
from kemory.vault.interface import Json, Progress
from kemory.vault.search import model

_STATUS_SECONDS = 5


def index(project: Project, progress: Progress, *, full: bool = False, embed: bool = False) -> Json:
    """Unless told to `embed` here, it leaves that to a child."""
    root = files.root_of(project)

    def build(opened: store.Index) -> Json:
        done = indexing.catch_up(opened, root, lambda *counts: progress("Indexing", *counts))
        if not embed and (chosen := model.installed()):
            meaning.start(opened, root, chosen)
        return done

    done = store.use(root, build, anew=full)
    if embed:
        meaning.fill(root, lambda *counts: progress("Embedding", *counts))
    return status(project) | done


def status(project: Project) -> Json:
    """As of the last search. It builds nothing, and during indexing only says how far that is."""
    root = files.root_of(project)
    path, chosen = store.location(root), model.installed()

    def figures(opened: store.Index) -> Json:
        chunks = store.count(opened, "chunks")
        return {
            "files": store.count(opened, "files WHERE is_text"),
            "chunks": chunks,
            "definitions": store.count(opened, "definitions"),
            "embedded": chunks - meaning.backlog(opened, chosen) if chosen else 0,
            "bytes": os.path.getsize(path),
        }

    empty = dict.fromkeys(["files", "chunks", "definitions", "embedded", "bytes"], 0)
    held = store.use(root, figures, wait=_STATUS_SECONDS) if os.path.exists(path) else empty
    return {"root": root, "index": path, "model": chosen and chosen.name} | held
