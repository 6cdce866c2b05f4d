import json
import os
import shutil
from pathlib import Path

import pytest

from tests.conftest import KEMORY

pytestmark = pytest.mark.skipif(os.name == "nt", reason="plants faults in sh commands")

LAUNCHER = str(KEMORY.resolve())
FOREIGN = {"my-kemory-notes": {"command": "notes", "args": ["kemory"]}}


@pytest.fixture
def cursor(cli, home, put):
    put(".cursor/mcp.json", {"mcpServers": FOREIGN})
    cli("mcp", "install", "--host", "cursor")
    return home / ".cursor"


def change(file, how):
    data = json.loads(file.read_text())
    how(data)
    file.write_text(json.dumps(data))


def swap(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_sound_setup_passes_and_nothing_is_stored(cursor, doctor, snapshot, kemory):
    before = snapshot()
    checks = doctor("--strict", "--fix")
    assert doctor.report.keys() >= {"checks", "cli", "kemory_url", "ok"}
    assert "tools" in checks["mcp host: cursor"]["detail"]
    assert "not run by the client yet" in checks["hooks: cursor"]["detail"]
    assert (snapshot(), kemory.json("export"), doctor.report["repairs"]) == (before, [], [])

    kemory.hook("capture", {}, agent="cursor")
    assert "last run: capture" in doctor()["hooks: cursor"]["detail"]


def test_a_test_run_of_a_hook_captures_nothing(chat, kemory, captured):
    payload = chat().say("Keep this").payload(hook_event_name="SessionEnd")
    assert kemory.hook("capture", payload, env={"KEMORY_HOOK_CHECK": "1"}) == "kemory-hook-works"
    assert captured() == []


def test_only_strict_exits_1_on_a_failure(doctor, cli):
    doctor.finds("mcp host config", "No client is connected")
    assert not cli("doctor", "--strict", status=1)["ok"]


def test_a_dead_launcher_is_replaced_after_asking(cursor, doctor, cli, snapshot):
    sound = snapshot()
    for name in ("mcp.json", "hooks.json"):
        swap(cursor / name, LAUNCHER, "/gone/kemory")
    broken = snapshot()
    doctor.finds("hooks: cursor", "/gone/kemory")
    assert "--yes" in cli("doctor", "--fix", status=2)["error"]["message"]
    assert snapshot() == broken
    doctor.fixes("mcp host: cursor", "is gone")
    assert snapshot() == sound


def test_the_plan_is_shown_as_a_diff(cursor, kemory):
    swap(cursor / "mcp.json", LAUNCHER, "/gone/kemory")
    shown = kemory("doctor", "--fix", status=2).stderr
    assert all(words in shown for words in ("Connect Cursor", "/gone/kemory", LAUNCHER))


def test_a_runner_that_would_download_is_never_started(doctor, put, tmp_path, home):
    npx = put(tmp_path / "bin/npx", f"#!/bin/sh\n: > '{home}/started'\n")
    npx.chmod(0o755)
    args = ["-y", "kemory", "--env", "embedded"]
    entry = {"command": str(npx), "args": [*args, "mcp", "serve"], "env": {"MINE": "1"}}
    file = put(".cursor/mcp.json", {"mcpServers": {"kemory": entry}})
    line = " ".join([str(npx), *args, "hook capture --agent cursor"])
    put(".cursor/hooks.json", {"version": 1, "hooks": {"stop": [{"command": line}]}})
    doctor.fixes("mcp host: cursor", "instead of kemory's full path")
    assert not (home / "started").exists()
    assert json.loads(file.read_text())["mcpServers"]["kemory"]["env"] == {"MINE": "1"}


def test_a_launcher_that_runs_but_does_nothing(cursor, doctor, put):
    mute = put("old/kemory", "#!/bin/sh\n")
    mute.chmod(0o755)
    for name in ("mcp.json", "hooks.json"):
        swap(cursor / name, LAUNCHER, str(mute))
    doctor.finds("mcp host: cursor", "did not list its tools")
    doctor.fixes("hooks: cursor", "does not answer")


def test_a_duplicate_entry_goes_and_a_foreign_one_stays(cursor, doctor):
    file = cursor / "mcp.json"
    sound = json.loads(file.read_text())
    change(file, lambda data: data["mcpServers"].update(again=data["mcpServers"]["kemory"]))
    doctor.fixes("mcp host: cursor", "Duplicate")
    assert json.loads(file.read_text()) == sound


@pytest.mark.parametrize(
    ("plant", "words"),
    [
        (lambda hooks: hooks.pop("stop"), "missing: capture"),
        (lambda hooks: hooks["stop"].append(hooks["stop"][0]), "Duplicate"),
        (lambda hooks: hooks.update(other=hooks.pop("stop")), "differ"),
    ],
)
def test_faulty_hooks(plant, words, cursor, doctor):
    change(cursor / "hooks.json", lambda data: plant(data["hooks"]))
    doctor.fixes("hooks: cursor", words)


def test_a_missing_or_stale_plugin_script(cli, doctor, home):
    cli("mcp", "install", "--host", "opencode")
    script = home / ".config/opencode/plugins/kemory.js"
    swap(script, LAUNCHER, "/gone/kemory")
    doctor.fixes("hooks: opencode", "differ")
    script.unlink()
    doctor.fixes("hooks: opencode", "missing")


def test_a_plugin_whose_folder_is_gone(cli, doctor, put, home, tmp_path):
    put(tmp_path / "bin/claude", "#!/bin/sh\n").chmod(0o755)
    cli("mcp", "install", "--host", "claude-code")
    shutil.rmtree(home / ".kemory/plugins")
    assert doctor.fixes("mcp host: claude-code", "gone")["hooks: claude-code"]["status"] == "pass"


def test_an_entry_beside_the_vendor_s_plugin(cli, doctor, put):
    cli("--env", "prod", "mcp", "install", "--host", "cursor")  # Signed out, so nothing is sent.
    put(".cursor/plugins/local/x/.cursor-plugin/plugin.json", {"name": "kemory"})
    assert "plugin" in doctor.fixes("mcp host: cursor", "twice")["mcp host: cursor"]["detail"]


def test_an_installed_client_is_offered_a_connection(doctor, put):
    put(".cursor/extensions/x", "")
    assert doctor()["mcp host: cursor"]["status"] == "skip"
    assert doctor("--fix", "-y")["mcp host: cursor"]["status"] == "pass"


def test_a_file_that_does_not_parse_is_named_and_left(doctor, put):
    file = put(".cursor/mcp.json", '{"mcpServers": ')
    doctor.finds("mcp host: cursor", "mcp.json")
    doctor("--fix", "--yes")
    assert file.read_text() == '{"mcpServers": '


def test_a_client_of_another_state_folder_is_not_redirected(kemory, doctor, home, snapshot):
    kemory("--home", home / ".kemory/other", "mcp", "install", "--host", "cursor")
    before = snapshot()
    assert "--home" in doctor("--fix", "--yes")["mcp host: cursor"]["detail"]
    assert snapshot() == before


def test_hooks_that_await_approval(cli, doctor):
    cli("mcp", "install", "--host", "codex")
    assert "/hooks" in doctor.finds("hook approval: codex", "until you approve")["fix"]


def test_a_folder_that_gemini_does_not_trust(cli, doctor, put, home, monkeypatch):
    cli("mcp", "install", "--host", "gemini-cli")
    project = put("code/app/file", "").parent
    monkeypatch.chdir(project)
    doctor.finds("folder trust: gemini-cli", "does not trust")
    rules = {str(home / "code/other"): "TRUST_PARENT"}
    put(".gemini/trustedFolders.json", rules)
    assert doctor()["folder trust: gemini-cli"]["status"] == "pass"
    put(".gemini/trustedFolders.json", {str(home): "TRUST_FOLDER", str(project): "DO_NOT_TRUST"})
    doctor.finds("folder trust: gemini-cli", "does not trust")


def test_hook_scripts_that_are_dead_missing_or_not_executable(cli, doctor):
    files = cli("mcp", "install", "--host", "cline")["items"][0]["files"]
    script = next(file for file in map(Path, files) if file.read_text().startswith("#!"))
    swap(script, LAUNCHER, "/gone/kemory")
    doctor.fixes("hooks: cline", "/gone/kemory")
    script.chmod(0o600)
    doctor.fixes("hooks: cline", "not executable")
    script.unlink()
    doctor.fixes("hooks: cline", "missing")


def test_a_user_s_host_file_that_is_wrong(doctor, put):
    put(".kemory/hosts/mine.toml", "name = ")
    doctor.finds("host files", "mine.toml")


def test_every_client_passes_once_connected(cli, doctor):
    ids = [host["id"] for host in cli("hosts")["items"]]
    cli("mcp", "install", "--host", ",".join(ids))
    checks = doctor()
    assert {checks[f"mcp host: {id}"]["status"] for id in ids} == {"pass"}
    assert [name for name in checks if checks[name]["status"] == "fail"] == ["hook approval: codex"]
