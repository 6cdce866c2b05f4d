"""Today's code opens a sample of each stored format whole. A released sample never changes."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kemory import config
from kemory.auth import credentials, environments, os_keyring, sealing
from kemory.editing import undo
from kemory.server.store import open_store
from kemory.toolsets.rules import verified
from kemory.vault import records, recovery
from kemory.vault.database import Database
from tests.conftest import FIXTURES
from tests.rules.conftest import ask, blocks, cli, put, repo  # noqa: F401
from tests.server.running import Server

SAMPLES = FIXTURES / "formats"


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        tables = re.findall(r"CREATE TABLE (\w+)", sample(f"{path.stem}.sql"))
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in tables}


def schema(path):
    with closing(sqlite3.connect(path)) as database:
        listed = database.execute("SELECT name, sql FROM sqlite_master")
        return {name: (sql or "").split() for name, sql in listed}


def restore(path):
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"BEGIN; {sample(f'{path.stem}.sql')} COMMIT;")
    return path


def export(cli, home):  # noqa: F811
    cli("export", "--out", str(home / "out.json"))
    return json.loads((home / "out.json").read_bytes())


def essence(exported):
    """Without the status, which an expiry changes."""
    return [{**record, "status": record["expires_at"] or record["status"]} for record in exported]


def test_the_vault(cli, home):  # noqa: F811
    before = rows(path := restore(home / ".kemory/vault.db"))
    Database(str(home / "new.db")).close()
    with closing(Database()) as database:
        recovery.verify(database)
        assert recovery.misfiled(database) == 0
        stored = [records.as_memory(row) for row in database.run("SELECT * FROM records")]
    assert {one["kind"] for one in stored} == {
        records.MEMORY,
        records.PROMPTS,
        *records.ENTRY_KINDS,
    }
    assert rows(path) == before and schema(path) == schema(home / "new.db")
    assert essence(export(cli, home)) == essence(json.loads(sample("export.json")))
    assert "never as floats" in str(cli("recall", "prices"))
    assert "invoice page" in str(cli("board"))


def test_an_export(cli, home):  # noqa: F811
    cli("import", str(SAMPLES / "export.json"))
    assert essence(export(cli, home)) == essence(json.loads(sample("export.json")))


def test_the_servers_database(home):
    before = rows(path := restore(home / "server.db"))
    for file in (path, home / "new.db"):
        open_store(str(file)).close()
    assert rows(path) == before and schema(path) == schema(home / "new.db")


@pytest.mark.real
def test_a_server_serves_it(kemory, tmp_path, repo):  # noqa: F811
    with Server(tmp_path / "server", str(restore(tmp_path / "server.db"))) as server:
        key = server.admin("new-key", "sam@example.com")["api_key"]
        env = {"KEMORY_URL": server.url, "KEMORY_API_KEY": key}
        assert "web team owns" in kemory("export", env=env).stdout


@pytest.mark.parametrize("form", ["plain", "sealed"])
def test_environments_and_credentials(form, put, monkeypatch):  # noqa: F811
    monkeypatch.setattr(os_keyring, "key", lambda **_: "A" * 43 + "=")
    put(".kemory/environments.json", sample("environments.json"))
    put(".kemory/credentials-team", text := sample(f"credentials-{form}.json"))
    saved = credentials.load(team := environments.choose("team"))
    assert (saved.fields, saved.url, saved["issuer"]) == (json.loads(text), team.url, team.issuer)
    assert sealing.secret(team, saved) == "sample-refresh"


def test_settings(put):  # noqa: F811
    chosen = json.loads(put(".kemory/config.json", sample("config.json")).read_text())
    assert {name: config.get(name) for name in chosen} == chosen


def test_verified_rules(put, blocks):  # noqa: F811
    put(".kemory/verified-rules.json", sample("verified-rules.json"))
    assert blocks("git push --force") and not blocks("git push")
    assert len(verified.read().retired) == 1


def test_an_undo_record(put):  # noqa: F811
    put(f".kemory/undo/{undo.state_name(target := Path('mcp.json'))}.file", sample("undo-record"))
    history = undo.History.load(target)
    assert (history.created, len(history.left)) == (False, 2)
    assert history.original.startswith(b"{\n  // Mine.")


def test_the_samples_name_no_real_path():
    named = re.findall(r"""['"](/\w+/[^/'"]*)""", "".join(map(sample, SAMPLES.iterdir())))
    assert set(named) == {"/home/sam"}
