from contextlib import closing
from pathlib import Path

import platformdirs

from kemory import config
from kemory.auth import account, environments, own_servers
from kemory.toolsets.patching import applying
from kemory.vault.cache import Cache
from kemory.vault.database import Database
from kemory.vault.outbox import Outbox
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import MockVault


def test_it_leaves_every_client_and_sign_in_and_keeps_the_vault(cli, put, home, snapshot):
    put("tool.json", "{}")
    before = snapshot()
    cli("remember", "Herons nest by the weir")
    cli("mcp", "install", "--host", "codex,cursor")
    cli("mcp", "install", "--config", "tool.json", "--name", "notes")
    cli("mcp", "install", "--config", "other.json", "--host", "zed")
    with MockVault(community=True) as vault:
        sign_in(home, vault, "unlisted")
        sign_in(home, vault, "team")
        report = cli("uninstall", "--yes")
    assert snapshot() == before
    assert report["signed_out"] == ["team", "unlisted"]
    assert list(home.glob(".kemory/credentials-*")) == []
    assert any(report["removal_command"] in step for step in report["next_steps"])
    assert "Herons" in str(cli("--env", "embedded", "ls"))


def test_nothing_happens_unconfirmed_or_in_a_dry_run(cli, snapshot):
    cli("remember", "Herons nest by the weir")
    cli("mcp", "install", "--host", "cursor")
    before = snapshot()
    assert "--yes" in cli("uninstall", "--purge", status=2)["error"]["message"]
    assert cli("uninstall", "--purge", "--dry-run")["items"][0]["diffs"]
    assert snapshot() == before and "Herons" in str(cli("ls"))


def test_purge_leaves_no_trace_of_a_used_installation(kemory, cli, put, home, make_repo):
    put(".cursor/mcp.json", "{}")
    cli("connect", "--host", "claude-code,cursor,opencode")
    cli("mcp", "install", "--config", "tool.json")
    cli("remember", "Herons nest by the weir")
    kemory.hook(
        "session-start", {"session_id": "s", "cwd": make_repo("shop", "git@example.com:a/shop")}
    )
    with MockVault(community=True) as vault:
        sign_in(home, vault)
        Cache(account.current(environments.choose("team"))).write("brief", "Herons")
    own_servers.note("https://team.example", True)
    applying._keep(home / "shop", "undo", {"files": ["as they were, with their secrets"]})
    rule = kemory.json("rules", "add", "Never force a push")
    kemory("rules", "verify", rule["id"], "--yes")
    models = [Path(platformdirs.user_cache_dir("kemory", False), "models", "a--b")]
    models.append(home / "moved" / "kemory" / "models" / "c--d")
    for folder in models:
        put(folder / "tokenizer.json", "{}")
    config.note("embedding-model-folder", {"c/d": str(models[1])})
    assert kemory.json("uninstall", "--purge", "--yes")["left"] == []
    assert not (home / ".kemory").exists()
    assert not any(folder.parent.parent.exists() for folder in models)


def test_purge_keeps_what_is_not_ours(kemory, cli, put, home, monkeypatch):
    monkeypatch.setenv("KEMORY_HOME", str(home / "shared"))
    theirs = ["notes.txt", "backups/2026/1.bak", "cache/prod/x.json", "locks/a.lock"]
    theirs += ["credentials-aws", "undo/draft.file", "configs/app.json", "plugins/a/b.js"]
    for name in theirs:
        put(f"shared/{name}", "mine")
    theirs.append(put("shared/config.json", {"theme": "dark"}).name)
    put(".cursor/mcp.json", "{}")
    cli("mcp", "install", "--host", "cursor")
    cli("remember", "Herons nest by the weir")
    kemory("uninstall", "--purge", "--yes")
    left = [path for path in (home / "shared").rglob("*") if path.is_file()]
    assert sorted(left) == sorted(home / "shared" / name for name in theirs)


def test_a_client_that_cannot_be_disconnected_holds_back_the_purge(cli, home):
    cli("remember", "Herons nest by the weir")
    cli("mcp", "install", "--host", "cursor")
    with (home / ".cursor/mcp.json").open("a") as file:
        file.write("{")
    assert not cli("uninstall", "--purge", "--yes", status=1)["purged"]
    assert "Herons" in str(cli("ls"))


def test_undelivered_prompts_are_named_before_the_question(kemory):
    with closing(Database()) as database:
        outbox = Outbox(database, account.current(environments.choose("local")))
        outbox.add({"content": "Herons", "metadata": {}})
    warned = kemory("uninstall", "--purge", status=2).stderr
    assert "1 captured prompt did not reach local" in warned


def test_a_damaged_vault_stops_nobody(kemory, put, home):
    put(".kemory/vault.db", "not a database " * 100)
    kemory("uninstall", "--purge", "--yes")
    assert not (home / ".kemory").exists()


def test_a_damaged_record_of_a_config_file_is_named_and_the_others_are_left(cli, home, snapshot):
    cli("mcp", "install", "--config", "lost.json")
    [record] = (home / ".kemory/configs").iterdir()
    record.write_text("{")
    cli("mcp", "install", "--config", "other.json")
    items = cli("uninstall", "--yes", status=1)["items"]
    assert [record.name in item["error"] for item in items if item["error"]] == [True]
    assert list(snapshot()) == ["lost.json"]
