import io
import json
from contextlib import closing

import pytest

from kemory.auth import environments
from kemory.toolsets.importing.operation import import_file
from kemory.vault import open_vault


class Importer:
    """What `import` and `export` call, without starting a process each time."""

    def __call__(self, source, suffix="", env="embedded", **options):
        if not isinstance(source, str | bytes):
            source = json.dumps(source)
        file = io.BufferedReader(io.BytesIO(source.encode() if type(source) is str else source))
        with self.vault(env) as vault:
            return import_file(vault, file, suffix=suffix, **options)

    def vault(self, env="embedded"):
        return closing(open_vault(environments.choose(env)))

    def export(self, env="embedded"):
        with self.vault(env) as vault:
            return list(vault.export())

    def contents(self):
        return [memory["content"] for memory in self.export()]


@pytest.fixture
def load():
    return Importer()


@pytest.fixture
def new_machine(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("KEMORY_HOME", str(tmp_path / "other-state"))
