"""A damaged file is named, never silently replaced, and `doctor --fix` saves what it can."""

import json

import pytest

from tests.remote.background import kill_children, settle
from tests.remote.mock_vault import API_KEY
from tests.server.running import Server


def cut(file, before):
    content = file.read_bytes()
    file.write_bytes(left := content[: content.rindex(before)] + b"\xff\0")
    return left


def kept(home):
    return [file.read_bytes() for file in (home / ".kemory").glob("*.damaged-*")]


def test_settings(cli, doctor, home):
    cli("config", "set", "prompt-recall", "off")
    cli("config", "set", "embedding-model", "none")
    damaged = cut(file := home / ".kemory/config.json", b"none")
    refusal = cli("config", "set", "prompt-recall", "on", status=1)
    assert "doctor --fix" in refusal["error"]["message"] and file.read_bytes() == damaged
    assert "settings" not in doctor("--fix", "--yes")
    assert (json.loads(file.read_text()), kept(home)) == ({"prompt-recall": "off"}, [damaged])


def test_environments(doctor, put, home):
    file = put(".kemory/environments.json", {n: {"kemory_url": f"https://{n}.test"} for n in "ab"})
    damaged = cut(file, b"b.test")
    doctor.fixes("environments", "environments.json")
    assert (list(json.loads(file.read_text())), kept(home)) == (["a"], [damaged])


def test_only_rules_that_are_as_verified_come_back(enforce, blocks, doctor, home):
    for word in ("alpha", "beta", "gamma"):
        enforce("--deny", word, "--must-fail", word, "--must-pass", "ls")
    file = home / ".kemory/verified-rules.json"
    file.write_text(file.read_text().replace("beta", "bota"))
    damaged = cut(file, b"gamma")
    doctor.finds("verified rules", "1 is still in force")
    assert "verified rules" not in doctor("--fix", "--yes")
    assert [word for word in ("alpha", "bota", "gamma") if blocks(word)] == ["alpha"]
    assert kept(home) == [damaged]


def test_a_default_environment_that_is_not_text(cli, put):
    put(".kemory/default-env", "").write_bytes(b"\xff\xfe")
    assert "Unknown environment" in cli("ls", status=1)["error"]["message"]


def test_credentials_are_kept_until_logout(vault, cli, home, monkeypatch):
    damaged = cut(home / ".kemory/credentials-team", b"version")
    assert "is damaged" in cli("ls", status=3)["error"]["message"]
    monkeypatch.setenv("KEMORY_API_KEY", API_KEY)
    cli("login", "--local")
    assert kept(home) == [damaged]
    cli("logout")
    assert kept(home) == []


@pytest.mark.parametrize("column", ["metadata", "content"])
def test_a_row_that_sqlite_finds_in_order(column, cli, sql, doctor, exported):
    cli("remember", "Uses tabs.")
    sql(f"UPDATE records SET {column} = CAST(x'7bff' AS TEXT)")
    assert "doctor --fix" in cli("ls", status=1)["error"]["message"]
    doctor.fixes("vault", "is damaged")
    assert len(exported()) == 1


@pytest.mark.real
def test_a_damaged_outbox_row_holds_up_no_other(vault, chat, sql, doctor, home):
    chat().start()
    sql(
        "INSERT INTO outbox (id, environment, account, org, created_at, body)"
        " VALUES ('x', 'team', '', '', '2026-01-01T00:00:00.000Z', '{\"cont')"
    )
    chat().say("Rename the cart module please").stop()
    settle(home)
    assert sql("SELECT id FROM outbox") == [("x",)]
    doctor.fixes("vault", "a row of outbox")
    assert sql("SELECT id FROM outbox") == [] and len(kept(home)) >= 1


@pytest.mark.real
def test_damaged_copies_of_a_server_are_fetched_anew(kemory, chat, home, repo, monkeypatch):
    with Server(home.parent / "server") as server:
        monkeypatch.setenv("KEMORY_URL", server.url)
        monkeypatch.setenv("KEMORY_API_KEY", server.add_user("sam@example.com"))
        monkeypatch.setenv("KEMORY_TOOLSETS", "journal")
        kemory("journal", "handoff", "Finish the tax rules")
        assert "tax rules" in chat(repo).start()
        settle(home)
        copies = list((home / ".kemory/cache").rglob("*.db"))
        for copy in copies:
            copy.write_bytes(b"not a database" * 100)
        kemory("remember", "Uses tabs.")
        settle(home)
        assert len(copies) == 2 and "tax rules" in chat(repo).start()
        kill_children(home)
