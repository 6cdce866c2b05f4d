from datetime import UTC, datetime, timedelta

import pytest

from tests.remote.conftest import sign_in
from tests.remote.mock_vault import MockVault

ENABLED = {".claude/settings.json": {"enabledPlugins": {"kemory@kemory": True}}}
INSTALLED = {".claude/plugins/installed_plugins.json": {"plugins": {"kemory@kemory": [{}]}}}
CODEX = (
    ".codex/plugins/cache/openai-curated-remote/app-6a85afc169ac819185a36cd38c9fe432/"
    ".codex-remote-plugin-install.json"
)
GROK = {
    ".grok/installed-plugins/registry.json": {"repos": {"r": {"plugins": {"kemory": {}}}}},
    ".grok/config.toml": '[plugins]\nenabled = ["kemory"]\n',
}


def install(cli, host, env="prod"):
    [item] = cli("--env", env, "mcp", "install", "--host", host)["items"]
    return item


@pytest.mark.parametrize(
    ("host", "files"),
    [
        ("claude-code", ENABLED),
        ("cursor", ENABLED | INSTALLED),
        ("cursor", {".cursor/plugins/local/x/.cursor-plugin/plugin.json": {"name": "kemory"}}),
        ("cursor", {".cursor/plugins/cache/m/kemory/1/.cache-complete": ""}),
        ("grok", GROK),
    ],
)
def test_a_plugin_is_the_one_connection_to_prod(cli, put, snapshot, host, files):
    for path, content in files.items():
        put(path, content)
    before = snapshot()
    item = install(cli, host)
    assert "plugin" in item["served_by"] and not item["changed"]
    assert next(row for row in cli("hosts")["items"] if row["id"] == host)["connected"]

    item = install(cli, host, "embedded")
    assert item["changed"] and "hosted Kemory" in item["warning"] and not item["served_by"]
    assert install(cli, host)["changed"]
    assert snapshot() == before


@pytest.mark.parametrize(
    ("host", "files"),
    [
        ("claude-code", {".claude/settings.json": {"enabledPlugins": {"kemory@kemory": False}}}),
        ("claude-code", {".claude/settings.json": {"enabledPlugins": {"my-kemory@x": True}}}),
        ("cursor", ENABLED),
        ("cursor", {".cursor/plugins/cache/m/kemory/1/half-fetched": ""}),
        ("cursor", {".cursor/plugins/local/x/.cursor-plugin/plugin.json": "{"}),
    ],
)
def test_what_only_looks_like_the_plugin_serves_nothing(cli, put, host, files):
    for path, content in files.items():
        put(path, content)
    item = install(cli, host)
    assert item["changed"] and not item["served_by"]


def test_codex_keeps_our_hooks_and_other_environments(cli, put, home):
    install(cli, "codex", "india")
    install(cli, "codex")
    put(CODEX, {})
    assert "Codex" in install(cli, "codex")["served_by"]
    config = (home / ".codex/config.toml").read_text()
    assert "kemory-india" in config and "prod" not in config
    assert "prod" in (home / ".codex/hooks.json").read_text()


@pytest.mark.parametrize(
    ("days", "state", "served"), [(1, "active", True), (31, "active", False), (1, "revoked", False)]
)
def test_a_live_claude_ai_connector_serves_claude_desktop(cli, home, days, state, served):
    with MockVault() as vault:
        sign_in(home, vault)
        install(cli, "claude-desktop", "team")
        seen = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        connector = {"agent_kind": "oauth", "client_slug": "claude-web", "last_active_at": seen}
        vault.agents["a"] = connector | {"status": state}
        item = install(cli, "claude-desktop", "team")
    assert bool(item["served_by"]) == item["changed"] == served
    row = next(row for row in cli("hosts")["items"] if row["id"] == "claude-desktop")
    assert row["connected"] != served
