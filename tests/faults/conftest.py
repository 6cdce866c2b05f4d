import json
import sqlite3
from contextlib import closing

import pytest

from tests.doctor.conftest import cli, doctor, put  # noqa: F401
from tests.remote.conftest import vault  # noqa: F401
from tests.rules.conftest import ask, blocks, enforce, repo  # noqa: F401


@pytest.fixture
def exported(cli, tmp_path):  # noqa: F811
    def export():
        cli("export", "--out", str(file := tmp_path / "export.json"))
        return json.loads(file.read_bytes())

    return export


@pytest.fixture
def sql(home):
    def run(statement, *values):
        with closing(sqlite3.connect(home / ".kemory/vault.db", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    return run
