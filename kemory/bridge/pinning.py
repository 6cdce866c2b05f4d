"""Keeping a running bridge on the release that it started as.

A bridge lives for days and imports most modules late. After an upgrade it would find new files, or
none, and run half of each release. So it keeps the source of every module in memory.
"""

import os
import sys
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType

import kemory

_NEVER_IMPORTED = ("cli", "server", "shipped", "__pycache__")


class _Pinned:
    def __init__(self) -> None:
        self._sources: dict[str, tuple[str, bytes]] = {}
        root = os.path.dirname(kemory.__file__)
        for folder, below, names in os.walk(root):
            below[:] = [name for name in below if name not in _NEVER_IMPORTED]
            for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
                module = "kemory" + path[len(root) : -3].replace(os.sep, ".")
                if (source := _read(path)) is not None:
                    self._sources[module.removesuffix(".__init__")] = (path, source)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        path, source = self._sources[name]
        if _read(path) == source:
            return None  # Python's own way, which has the compiled form.
        is_package = os.path.basename(path) == "__init__.py"
        spec = ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = True
        if is_package:
            spec.submodule_search_locations = [os.path.dirname(path)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, source = self._sources[module.__name__]
        exec(compile(source, path, "exec"), vars(module))


@cache
def pin() -> None:
    sys.meta_path.insert(0, _Pinned())


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
