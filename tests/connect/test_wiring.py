import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from kemory import paths
from kemory.connect import launcher, locations
from tests.conftest import KEMORY

LAUNCHER = str(KEMORY.resolve())
HOSTS = ",".join(sorted(file.stem for file in Path(paths.shipped("hosts")).glob("*.toml")))
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs sh")


def read(path):
    text = (Path.home() / path).read_text("utf-8")
    return tomllib.loads(text) if str(path).endswith(".toml") else json.loads(text)


def group(*commands):
    return {"hooks": [{"type": "command", "command": command} for command in commands]}


def test_connect_launches_each_entry_and_disconnect_leaves_nothing(kemory, home, snapshot):
    report = kemory.json("connect", "--host", HOSTS)
    assert all("kemory_store_memory" in item["tools"] for item in report["items"])
    assert any("/hooks" in step for step in report["next_steps"])
    assert (home / ".kemory/default-env").read_text() == "embedded\n"
    kemory("disconnect", "--host", "all")
    assert snapshot() == {}


def test_an_entry_that_does_not_start_fails_the_check(cli, home, monkeypatch):
    monkeypatch.setattr(launcher, "locate", lambda: launcher.Launcher(home / "gone" / "kemory"))
    [item] = cli("connect", "--host", "zed", status=1)["items"]
    assert "did not list its tools" in item["error"]
    assert not (home / ".kemory/default-env").exists()


def test_a_client_that_is_not_there_is_not_called_connected(kemory, home):
    said = kemory("mcp", "install").stderr
    assert "Claude Code was not found" in said and "connected" not in said
    assert "kemory" in read(".claude.json")["mcpServers"]
    (home / ".cursor/extensions").mkdir(parents=True)
    assert "Cursor connected" in kemory("mcp", "install", "--host", "cursor").stderr


def test_with_no_client_connect_proves_the_vault_and_prints_the_entry(kemory, snapshot):
    entry = json.loads(kemory("connect").stdout)["mcpServers"]["kemory"]
    assert entry == {"command": LAUNCHER, "args": ["--env", "embedded", "mcp", "serve"]}
    assert snapshot() == {}
    kemory("connect", "--host", "all", status=1)


def test_without_a_terminal_connect_names_the_flag(kemory, home):
    (home / ".cursor/extensions").mkdir(parents=True)
    assert "--host all" in kemory("connect", status=2).stderr
    assert "Choose from" in kemory("connect", "--host", "cursor,nope", status=2).stderr


def test_a_dry_run_prints_the_diff_and_writes_nothing(kemory, home):
    assert "+[mcp_servers.kemory]" in kemory("connect", "--host", HOSTS, "--dry-run").stdout
    assert list(home.iterdir()) == []


def test_our_own_files_do_not_make_a_client_look_installed(cli):
    before = [row["installed"] for row in cli("hosts")["items"]]
    cli("mcp", "install", "--host", HOSTS)
    assert [row["installed"] for row in cli("hosts")["items"]] == before


def test_one_refused_client_does_not_stop_the_others(cli, put):
    put(".cursor/mcp.json", "{")
    cursor, codex = cli("mcp", "install", "--host", "cursor,codex", status=1)["items"]
    assert cursor["error"] and codex["changed"]


@pytest.mark.parametrize(
    ("variable", "host", "files"),
    [
        ("CLAUDE_CONFIG_DIR", "claude-code", [".claude.json", "settings.json"]),
        ("CODEX_HOME", "codex", ["config.toml", "hooks.json"]),
        ("GEMINI_CLI_HOME", "gemini-cli", [".gemini/settings.json"]),
        ("COPILOT_HOME", "copilot-cli", ["hooks/kemory.json", "mcp-config.json"]),
        ("XDG_CONFIG_HOME", "opencode", ["opencode/opencode.json", "opencode/plugins/kemory.js"]),
    ],
)
def test_variables_move_the_files(variable, host, files, cli, home, monkeypatch, snapshot):
    monkeypatch.setenv(variable, str(home / "else [*] where"))
    cli("mcp", "install", "--host", host)
    assert sorted(snapshot()) == [f"else [*] where/{file}" for file in files]


@pytest.mark.parametrize(
    "start", [["kemory"], ["npx", "-y", "kemory"], ["uvx", "kemory@0.19.0"], [r"C:\b\kemory.exe"]]
)
def test_an_older_entry_is_updated_in_place(start, cli, put):
    old = {"command": start[0], "args": [*start[1:], "--env", "prod", "mcp", "serve"], "env": {}}
    put(".cursor/mcp.json", {"mcpServers": {"kemory": old}})
    cli("mcp", "install", "--host", "cursor")
    new = {"command": LAUNCHER, "args": ["--env", "embedded", "mcp", "serve"], "env": {}}
    assert read(".cursor/mcp.json") == {"mcpServers": {"kemory": new}}


def test_a_renamed_entry_is_not_doubled(cli, put):
    put(
        ".cursor/mcp.json",
        {"mcpServers": {"mine": {"command": "kemory", "args": ["mcp", "serve"]}}},
    )
    cli("mcp", "install", "--host", "cursor")
    assert list(read(".cursor/mcp.json")["mcpServers"]) == ["mine"]


def test_what_only_looks_like_ours_is_left_alone(cli, put, snapshot):
    foreign = {"command": "/opt/kemory/notes", "args": ["mcp", "serve"]}
    put(".cursor/mcp.json", {"mcpServers": {"kemory": foreign, "my-kemory-notes": foreign}})
    put(".codex/hooks.json", {"hooks": {"Stop": [group("kemory hook capture && say done")]}})
    put(".config/opencode/plugins/kemory.js", "export const Mine = () => ({})")
    before = snapshot()
    cursor, opencode = cli("mcp", "install", "--host", "cursor,opencode", status=1)["items"]
    assert "does not launch kemory" in cursor["error"]
    assert "not kemory's plugin" in opencode["error"]
    cli("disconnect", "--host", "all")
    assert snapshot() == before


def test_the_older_release_s_hooks_and_package_are_replaced(cli, put):
    old = group("npx -y kemory --env prod hook capture --agent gemini-cli")
    put(".gemini/settings.json", {"hooks": {"AfterAgent": [old], "PreCompress": [old]}})
    put(".config/opencode/opencode.json", {"plugin": ["opencode-kemory", "other"]})
    cli("mcp", "install", "--host", "gemini-cli,opencode")
    hooks = read(".gemini/settings.json")["hooks"]
    assert {event: len(groups) for event, groups in hooks.items()} == {
        "AfterAgent": 1,
        "SessionStart": 1,
        "BeforeAgent": 1,
        "SessionEnd": 1,
    }
    assert "--env embedded" in hooks["AfterAgent"][0]["hooks"][0]["command"]
    assert read(".config/opencode/opencode.json")["plugin"] == ["other"]


def test_disconnect_keeps_later_edits(cli, put):
    cli("mcp", "install", "--host", "gemini-cli")
    settings = read(".gemini/settings.json") | {"theme": "dark"}
    settings["hooks"]["AfterAgent"].append(group("say done"))
    put(".gemini/settings.json", settings)
    cli("disconnect", "--host", "gemini-cli")
    expected = {"theme": "dark", "hooks": {"AfterAgent": [group("say done")]}}
    assert read(".gemini/settings.json") == expected


def test_disconnect_with_an_environment_leaves_the_others(cli):
    cli("mcp", "install", "--host", "cursor", "--env", "local")
    cli("mcp", "install", "--host", "cursor")
    cli("disconnect", "--host", "cursor", "--env", "local")
    assert list(read(".cursor/mcp.json")["mcpServers"]) == ["kemory"]
    assert len(read(".cursor/hooks.json")["hooks"]["stop"]) == 1


@pytest.mark.parametrize("order", [("vscode", "copilot-cli"), ("copilot-cli", "vscode")])
def test_a_shared_hook_file_stays_until_its_last_client_goes(order, cli, snapshot):
    cli("mcp", "install", "--host", "vscode,copilot-cli")
    hooks = snapshot()[".copilot/hooks/kemory.json"]
    cli("disconnect", "--host", order[0])
    assert snapshot()[".copilot/hooks/kemory.json"] == hooks
    cli("disconnect", "--host", order[1])
    assert snapshot() == {}


def test_codex_s_approvals_follow_the_user_s_hooks(cli, put):
    ours = "kemory hook capture --agent codex"
    stop = [group("first"), group(ours), group(ours, "second"), group("third")]
    file = put(".codex/hooks.json", {"hooks": {"Stop": stop}})
    approved = {"0:0": "first", "1:0": "ours", "2:0": "ours", "2:1": "second", "3:0": "third"}
    tables = [
        f"[hooks.state.'{file}:stop:{at}']\ntrusted_hash = '{approved[at]}'\n" for at in approved
    ]
    put(
        ".codex/config.toml",
        "".join(tables) + "[hooks.state.'/a.json:stop:3:0']\nenabled = false\n",
    )
    cli("disconnect", "--host", "codex")
    assert read(".codex/config.toml")["hooks"]["state"] == {
        f"{file}:stop:0:0": {"trusted_hash": "first"},
        f"{file}:stop:1:0": {"trusted_hash": "second"},
        f"{file}:stop:2:0": {"trusted_hash": "third"},
        "/a.json:stop:3:0": {"enabled": False},
    }


@posix_only
def test_a_hook_command_survives_odd_paths_and_a_deleted_program(cli, home, monkeypatch):
    program = home / "it's $HOME; `é`" / "kemory"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr(launcher, "locate", lambda: launcher.Launcher(program))
    monkeypatch.setenv("KEMORY_HOME", str(home / 'my "state"'))
    cli("mcp", "install", "--host", "cursor")
    shell = ["/bin/sh", "-c", read(".cursor/hooks.json")["hooks"]["stop"][0]["command"]]
    assert subprocess.check_output(shell, text=True).splitlines() == [
        "--env",
        "embedded",
        "--home",
        str(home / 'my "state"'),
        "hook",
        "capture",
        "--agent",
        "cursor",
    ]
    program.unlink()
    assert subprocess.run(shell, capture_output=True).returncode == 0
    assert not cli("mcp", "install", "--host", "cursor")["items"][0]["changed"]


def test_on_windows_hooks_are_powershell_and_msix_wins(cli, home, monkeypatch, snapshot):
    monkeypatch.setattr(locations, "SYSTEM", "windows")
    program = Path(r"C:\Users\O'Neil é\kemory.exe")
    monkeypatch.setattr(launcher, "locate", lambda: launcher.Launcher(program))
    (home / "AppData/Local/Packages/Claude_abc").mkdir(parents=True)
    cli("mcp", "install", "--host", "cursor,claude-desktop")
    assert read(".cursor/hooks.json")["hooks"]["stop"][0]["command"] == (
        r"& 'C:\Users\O''Neil é\kemory.exe' --env embedded hook capture --agent cursor; exit 0"
    )
    assert read(
        "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"
    )
    cli("disconnect", "--host", "all")
    assert snapshot() == {}


def test_a_new_client_is_one_file(cli, tmp_path, monkeypatch):
    shutil.copytree(paths.shipped("hosts"), tmp_path / "hosts")
    (tmp_path / "hosts/novel.toml").write_text(
        'name = "Novel"\n[server]\nfile = "~/.novel.json"\nat = ["a.b", "c"]\n'
        'entry = { run = { exe = "{program}", with = "{arguments}" } }\n'
    )
    monkeypatch.setattr(paths, "shipped", lambda *names: str(tmp_path.joinpath(*names)))
    assert cli("connect", "--host", "novel")["items"][0]["tools"]
    assert read(".novel.json")["a.b"]["c"]["kemory"]["run"]["exe"] == LAUNCHER


@posix_only
def test_claude_code_gets_an_entry_and_hooks_if_its_command_fails(cli, put, tmp_path):
    put(tmp_path / "bin/claude", "#!/bin/sh\necho blocked by policy >&2; exit 1\n").chmod(0o755)
    [item] = cli("mcp", "install", "--host", "claude-code")["items"]
    assert "blocked by policy" in item["warning"]
    assert list(read(".claude/settings.json")) == ["hooks"]
    assert list(read(".claude.json")["mcpServers"]) == ["kemory"]


@posix_only
def test_claude_code_never_has_both_the_plugin_and_an_entry(cli, put, tmp_path, snapshot):
    put(".claude/settings.json", '{"theme":   "dark"}')
    before = snapshot()
    cli("mcp", "install", "--host", "claude-code")
    claude = put(tmp_path / "bin/claude", "#!/bin/sh\n")
    claude.chmod(0o755)
    cli("mcp", "install", "--host", "claude-code")
    assert list(snapshot()) == [".claude/settings.json"]
    settings = read(".claude/settings.json")
    assert "hooks" not in settings
    folder = Path(settings["extraKnownMarketplaces"]["kemory-cli"]["source"]["path"])
    assert read(folder / "kemory/.mcp.json")["mcpServers"]["kemory"]["command"] == LAUNCHER

    claude.unlink()
    assert not cli("mcp", "install", "--host", "claude-code")["items"][0]["changed"]
    cli("disconnect", "--host", "claude-code")
    assert snapshot() == before
    assert not folder.exists()


def test_a_hook_file_that_the_client_would_ignore_is_refused(cli, put, snapshot):
    put(".claude/settings.json", '{\n  // mine\n  "theme": "dark"\n}')
    before = snapshot()
    [item] = cli("mcp", "install", "--host", "claude-code", status=1)["items"]
    assert "settings.json" in item["error"] and "line 2" in item["error"]
    assert snapshot() == before


@pytest.mark.parametrize(
    "line",
    [
        "kemory hook capture;afplay",
        "kemory hook capture --agent codex&&notify",
        "kemory hook capture --agent codex>>/tmp/log",
        "/opt/prepare;/usr/bin/kemory hook capture",
    ],
)
def test_a_hook_line_that_does_more_is_the_user_s_even_without_spaces(line, cli, put, snapshot):
    put(".codex/hooks.json", {"hooks": {"Stop": [group(line)]}})
    before = snapshot()
    cli("mcp", "install", "--host", "codex")
    assert read(".codex/hooks.json")["hooks"]["Stop"][0] == group(line)
    cli("disconnect", "--host", "codex")
    assert snapshot() == before


@posix_only
def test_a_toolset_does_not_take_a_runner_for_kemory(cli, put, snapshot):
    line = "/usr/bin/npx -y kemory --env embedded hook capture --agent codex"
    put(".codex/hooks.json", {"hooks": {"Stop": [group(line)]}})
    before = snapshot()
    cli("toolsets", "enable", "journal")
    assert snapshot() == before


def test_a_reformatted_plugin_does_not_stop_a_toolset(cli, home):
    cli("mcp", "install", "--host", "opencode,codex")
    plugin = home / ".config/opencode/plugins/kemory.js"
    plugin.write_bytes(plugin.read_bytes().replace(b'"', b"'"))
    cli("toolsets", "enable", "journal")
    assert "PostToolUse" in read(".codex/hooks.json")["hooks"]


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("amp", ".config/amp/settings.json", '{\n  "amp.mcpServers": {\n    // "old"\n  }\n}\n'),
        ("qwen", ".qwen/settings.json", '{\n "hooks": {\n  "Stop": [\n   /* off */\n  ]\n }\n}\n'),
        ("hermes", ".hermes/config.yaml", "mcp_servers: # None yet.\nmodel: big\n"),
        ("codex", ".codex/config.toml", "[mcp_servers] # None yet.\n"),
        ("vibe", ".vibe/config.toml", "mcp_servers = [\n  # { name = 'old' },\n]\n"),
    ],
)
def test_disconnect_keeps_a_section_that_holds_only_comments(host, name, text, cli, put):
    file = put(name, text)
    cli("mcp", "install", "--host", host)
    file.write_bytes(b"\n" + file.read_bytes())  # So the old bytes cannot simply be put back.
    cli("disconnect", "--host", host)
    assert file.read_text() == "\n" + text
