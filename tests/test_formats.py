"""Today's code opens a sample of each stored format whole. A released sample never changes."""

import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kemory import config
from kemory.auth import credentials, environments, os_keyring, sealing
from kemory.editing import undo
from kemory.server.store import open_store
from kemory.toolsets.code import store
from kemory.toolsets.patching import applying, tidying
from kemory.toolsets.rules import verified
from kemory.vault import records, recovery
from kemory.vault.database import Database
from tests.conftest import FIXTURES
from tests.patching.conftest import CART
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


def restore(path, name=None):
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"BEGIN; {sample(name or f'{path.stem}.sql')} COMMIT;")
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


def test_a_user_whose_address_was_handed_on(cli, home):  # noqa: F811
    database = (
        "--database",
        str(restore(restore(home / "server.db"), "server-reused-address.sql")),
    )
    [kim] = [one for one in cli("server", "users", *database)["items"] if not one["orgs"]]
    assert kim["email"] == "kim@example.com"
    back = cli("server", "add-user", "kim.b@example.com", "--restore", kim["user_id"], *database)
    assert back["user_id"] == kim["user_id"]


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


@pytest.mark.parametrize("number", [3, 4])
def test_a_code_index_is_brought_up_to_date(number, cli, put, repo):  # noqa: F811
    restore(Path(store.location(str(repo))), f"code-index-{number}.sql")
    put("shop/cart.py", CART)
    assert [one["symbol"] for one in cli("code", "search", "total", "vat")["items"]] == ["total"]


def test_a_plan_and_a_patch(put, repo):  # noqa: F811
    for kind in ("plan", "undo"):
        put(f".kemory/patches/{undo.state_name(repo)}.{kind}.json", sample(f"patch-{kind}.json"))
    (repo / "cart.py").write_bytes(CART.replace("sum(prices)", "sum(prices)*2").encode())
    applying.undo(repo, applying.undoable(repo)[1])
    assert (repo / "cart.py").read_text() == CART
    applying.apply(repo, *applying.pending(repo))
    assert (repo / "cart.py").read_text() == CART.replace("sum(prices)", "0")


def test_the_note_of_what_patches_touched(put, home):  # noqa: F811
    root = home / "deleted"
    note = json.loads(sample("patch-touched.json"))
    note |= {"root": str(root), "device": home.stat().st_dev}
    os.utime(put(f".kemory/patches/{undo.state_name(root)}.touched.json", json.dumps(note)), (0, 0))
    backup = put(f".kemory/backups/{undo.state_name(root / 'cart.py')}/1.bak", CART)
    tidying.forget_deleted_checkouts()
    assert not backup.exists()


def test_the_samples_name_no_real_path():
    named = re.findall(r"""['"](/\w+/[^/'"]*)""", "".join(map(sample, SAMPLES.iterdir())))
    assert set(named) == {"/home/sam"}
