import json
import os
import shutil
import subprocess

import pytest

from kemory.connect import registry
from tests.conftest import KEMORY

PROJECT = ("--scope", "project")
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs sh and links")


@pytest.fixture
def repo(make_repo, monkeypatch):
    root = make_repo("shop")
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")
    return root


def servers(file):
    return json.loads(file.read_text())["mcpServers"]


def test_every_client_gets_files_fit_to_commit_and_gives_them_back(
    cli, repo, snapshot, tmp_path, monkeypatch
):
    monkeypatch.setenv("KEMORY_HOME", str(tmp_path / "moved"))
    before = snapshot()
    ids = [id for id, host in registry.load().items() if host.for_project(repo)]
    cli("connect", *PROJECT, "--host", ",".join(ids))
    written = {name: content for name, (content, _) in snapshot().items() if name not in before}
    assert {"shop/.mcp.json", "shop/.codex/hooks.json"} <= written.keys()
    for name, content in written.items():
        assert name.startswith("shop/")
        assert tmp_path.name.encode() not in content and b"--home" not in content
        assert str(KEMORY.parent).encode() not in content
    again = cli("mcp", "install", *PROJECT, "--host", ",".join(ids))
    assert not any(item["changed"] for item in again["items"])
    cli("disconnect", *PROJECT, "--host", "all")
    assert snapshot() == before


def test_the_scopes_leave_each_other_alone(cli, repo, home):
    cli("mcp", "install", "--host", "cursor")
    cli("mcp", "install", "--host", "cursor", *PROJECT)
    cli("disconnect", "--host", "all", *PROJECT)
    assert "kemory" in servers(home / ".cursor/mcp.json")
    cli("mcp", "install", "--host", "cursor", *PROJECT)
    cli("disconnect", "--host", "all")
    assert servers(repo / ".cursor/mcp.json")["kemory"]["command"] == "kemory"


@posix_only
def test_the_entry_is_checked_only_if_path_leads_to_us(kemory, repo, tmp_path):
    connect = ("--output", "json", "connect", *PROJECT, "--host", "zed")
    other = tmp_path / "bin/kemory"
    other.write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    other.chmod(0o755)
    done = kemory(*connect)
    assert "another program" in done.stderr and not (tmp_path / "ran").exists()
    assert json.loads(done.stdout)["items"][0]["tools"] is None
    other.unlink()
    other.symlink_to(KEMORY)
    done = kemory(*connect)
    assert "from PATH" in done.stderr and "Warning" not in done.stderr
    assert "kemory_store_memory" in json.loads(done.stdout)["items"][0]["tools"]


@posix_only
def test_a_hook_succeeds_for_someone_without_kemory(cli, repo):
    cli("mcp", "install", "--host", "cursor", *PROJECT)
    [hook] = json.loads((repo / ".cursor/hooks.json").read_text())["hooks"]["stop"]
    done = subprocess.run(["/bin/sh", "-c", hook["command"]], capture_output=True)
    assert shutil.which("kemory") is None
    assert (done.returncode, done.stdout) == (0, b"")


def test_clients_that_share_or_load_a_file_get_one_entry_until_the_last_leaves(cli, repo):
    report = cli("mcp", "install", "--host", "vscode,copilot-cli,claude-code", *PROJECT)
    assert ".mcp.json" in report["items"][0]["served_by"]
    assert not (repo / ".vscode").exists()
    [entry] = servers(repo / ".mcp.json").values()
    assert entry["type"] == "stdio"
    [item] = cli("disconnect", "--host", "claude-code", *PROJECT)["items"]
    assert "Copilot CLI" in item["warning"]
    assert (repo / ".mcp.json").exists() and not (repo / ".claude").exists()
    cli("disconnect", "--host", "copilot-cli,vscode", *PROJECT)
    assert sorted(path.name for path in repo.iterdir()) == [".git", "src"]


def test_it_needs_a_repository_and_a_client_that_reads_one(cli, repo, home, monkeypatch):
    refused = cli("connect", *PROJECT, "--host", "claude-desktop", status=2)
    assert "Claude Desktop" in refused["error"]["message"]
    monkeypatch.chdir(home)
    assert "repository" in cli("connect", *PROJECT, "--host", "zed", status=2)["error"]["message"]


@posix_only
def test_a_link_out_of_the_repository_is_refused(cli, repo, put):
    outside = put("private.json", "{}")
    (repo / ".mcp.json").symlink_to(outside)
    [item] = cli("mcp", "install", *PROJECT, status=1)["items"]
    assert "out of the repository" in item["error"]
    assert outside.read_text() == "{}" and not (repo / ".claude").exists()
