"""Setting up recall by meaning, and saying why it is not there."""

import platform
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from kemory.connect import origin
from kemory.errors import KemoryError
from kemory.vault.database import Database
from kemory.vault.interface import Progress
from kemory.vault.search import model


@dataclass(frozen=True)
class State:
    status: Literal["ready", "off", "no-extra", "missing", "damaged"]
    model: str
    reason: str = ""  # Why recall is lexical.
    can_download: bool = False


def state() -> State:
    name = model.chosen()
    if not name:
        return State("off", "", "No embedding model is chosen: see `kemory embeddings --help`.")
    if not model.is_supported():
        return State("no-extra", name, _needs_extra())
    is_hosted = not model.is_folder(name)
    found = model.installed(name)
    if not found:
        lack = "is not downloaded" if is_hosted else "holds no model"
        return State("missing", name, f"{name} {lack}.", is_hosted)
    try:
        _verify(found)
    except KemoryError as error:
        return State("damaged", name, str(error), is_hosted)
    return State("ready", name)


def set_up(name: str, progress: Progress = lambda *_: None) -> int:
    """Get a model, anew if it is damaged, and give every memory a vector. Returns how many."""
    return fill(fetch(name, progress), progress)


def fetch(name: str, progress: Progress) -> model.Model:
    if not model.is_supported():
        raise KemoryError(_needs_extra())
    if found := model.installed(name):
        try:
            return _verify(found)
        except KemoryError:
            if model.is_folder(name):
                raise
    fresh = model.download(name, lambda done, total: progress(f"Downloading {name}", done, total))
    return _verify(fresh)


def fill(ready: model.Model, progress: Progress) -> int:
    from kemory.vault import bulk
    from kemory.vault.search.vectors import Vectors

    with closing(Database()) as database:
        return bulk.embed_all(Vectors(database, ready), progress)


def _verify(found: model.Model) -> model.Model:
    model.load(found)
    return found


def _needs_extra() -> str:
    if platform.python_version().rpartition(".")[0] != origin.SEMANTIC_PYTHON:
        feature = f"Recall by meaning runs only on Python {origin.SEMANTIC_PYTHON}, and"
        if origin.find().installer in ("uv tool", "uvx"):  # Whose command also changes the Python.
            return origin.needs_extra("semantic", feature)
        return f"{feature} needs the semantic extra. Install kemory with both, and connect again."
    if find_spec("tokenizers") and find_spec("numpy") and not find_spec("onnxruntime"):
        return "The semantic extra lacks onnxruntime, which has no build for this system."
    return origin.needs_extra("semantic", "Recall by meaning")
