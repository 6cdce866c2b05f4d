"""What holds for every client in hosts/, and the traps of single ones."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.amber import AmberSnapshotExtension
from syrupy.location import PyTestLocation

from kemory.auth import environments
from kemory.connect import host_checks, locations, plans, registry
from kemory.connect.commands import Invocation
from kemory.editing.plan import Edit
from kemory.hook.dialects import DIALECTS
from scripts import client_table

SHIPPED = registry.shipped()
EVERY = ",".join(SHIPPED)
LAUNCHERS = {
    "linux": "/home/ada/.local/bin/kemory",
    "macos": "/Users/Ada Lovelace/.local/bin/kemory",
    "windows": r"C:\Users\Adá Lovelace\.local\bin\kemory.exe",
}
THEIRS = {
    ".json": '{\r\n\t"mine":   [1.0]\r\n}',
    ".toml": "# mine\nmine = 'x'\n",
    ".yaml": "# mine\nmine:   [1]\n",
}


@pytest.fixture
def recorded(request):
    """Syrupy's own fixture, whose name this folder uses for something else."""
    return SnapshotAssertion(
        session=request.session.config._syrupy,
        extension_class=AmberSnapshotExtension,
        test_location=PyTestLocation(request.node),
        update_snapshots=request.config.option.update_snapshots,
    )


def written(host, launcher):
    plan = plans.connect(host, Invocation(launcher, environments.choose("embedded")))
    contents = {step.path: step.change(None) for step in plan.steps if isinstance(step, Edit)}
    return {path: content for path, content in contents.items() if content}


@pytest.mark.parametrize("system", LAUNCHERS)
def test_what_is_written(system, monkeypatch, home, recorded):
    monkeypatch.setattr(locations, "SYSTEM", system)
    lines = []
    for host in registry.load().values():
        for path, content in written(host, LAUNCHERS[system]).items():
            text = content.decode()
            if path.suffix == ".js":
                text = "\n".join(text.splitlines()[4:6])
            elif path.suffix == ".json":
                text = json.dumps(json.loads(text), ensure_ascii=False)
            lines += [f"== {host.id}: {path.relative_to(home).as_posix()}", *text.splitlines()]
    assert "\n".join(lines) == recorded


@pytest.mark.parametrize("has_files", [False, True])
def test_twice_is_once_and_disconnecting_undoes_it(cli, put, snapshot, has_files):
    for host in SHIPPED.values() if has_files else ():
        for path in written(host, "kemory"):
            if path.suffix in THEIRS and path.name != "plugin.json":
                put(path, THEIRS[path.suffix])
    before = snapshot()
    cli("mcp", "install", "--host", EVERY)
    once = snapshot()
    assert all(row["connected"] for row in cli("hosts")["items"])
    assert not any(item["changed"] for item in cli("mcp", "install", "--host", EVERY)["items"])
    assert snapshot() == once
    cli("disconnect", "--host", EVERY)
    assert snapshot() == before


def test_each_host_claims_what_its_dialect_does():
    for host in SHIPPED.values():
        if hooks := host.hooks or host.hook_scripts:
            dialect, kinds = DIALECTS[hooks.agent], {event.kind for event in hooks.events}
            briefs = ("session-start" if dialect.hears_start else "prompt") in kinds
            captures = "capture" in kinds or (dialect.captures_at_prompt and "prompt" in kinds)
            assert (briefs, captures) == ("brief" in host.memory, "capture" in host.memory), host.id
            assert ("prompt" in kinds) == dialect.hears_prompt, host.id


def test_the_table_matches_the_hosts():
    written = client_table.PAGE.read_text(encoding="utf-8")
    assert "| `zed` |" in written and written == client_table.page(), "Run `make docs`."


@pytest.mark.parametrize("name", ["settings.json", "hooks.json"])
def test_droid_s_hooks_join_the_user_s(cli, put, home, name):
    file = put(f".factory/{name}", {"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}})
    cli("mcp", "install", "--host", "droid")
    assert len(json.loads(file.read_text())["hooks"]["Stop"]) == 2
    assert set(os.listdir(home / ".factory")) == {name, "mcp.json"}


@pytest.mark.skipif(os.name == "nt", reason="The scripts are PowerShell there.")
def test_cline_s_scripts_run_and_the_user_s_stays(cli, put, captured):
    mine = put("Documents/Cline/Hooks/TaskStart", "#!/bin/sh\necho mine\n")
    cli("mcp", "install", "--host", "cline")
    payload = {"taskId": "1", "userPromptSubmit": {"prompt": "Hello"}}
    env = os.environ | {"KEMORY_HOOK_TIMEOUT": "60"}
    subprocess.run(
        [mine.with_name("UserPromptSubmit")], input=json.dumps(payload).encode(), env=env
    )
    assert captured() == ["- Hello"]
    cli("disconnect", "--host", "cline")
    assert list(mine.parent.iterdir()) == [mine] and "mine" in mine.read_text()
    assert not os.access(mine, os.X_OK)


def test_a_list_of_servers_keeps_the_user_s_and_updates_ours(cli, put):
    theirs = '[[mcp_servers]]\nname = "other"\ncommand = "other"\n'
    old = '[[mcp_servers]]\nname = "kemory"\ncommand = "kemory"\nargs = ["mcp", "serve"]\n'
    file = put(".vibe/config.toml", old + theirs)
    cli("mcp", "install", "--host", "vibe")
    ours, other = tomllib.loads(file.read_text())["mcp_servers"]
    assert Path(ours["command"]).is_absolute() and other["name"] == "other"
    cli("disconnect", "--host", "vibe")
    assert file.read_text() == theirs


def test_crush_gets_no_path_that_it_would_run(cli, home, monkeypatch):
    monkeypatch.setenv("KEMORY_HOME", str(home / "$(state)"))
    assert "shell syntax" in cli("mcp", "install", "--host", "crush", status=1)["items"][0]["error"]


@pytest.mark.parametrize("spell", [str, json.dumps])
def test_lm_studio_s_pointer_is_followed(cli, put, home, spell):
    put(".lmstudio-home-pointer", spell(str(home / "moved")) + "\n")
    cli("mcp", "install", "--host", "lmstudio")
    assert (home / "moved/mcp.json").exists()


def test_a_folder_with_the_client_s_own_files_shows_it_installed(put):
    put(".kiro/settings/cli.json", {})
    assert [host.id for host in registry.load().values() if host.is_installed()] == ["kiro"]


def test_the_user_s_hosts_add_and_override_and_a_broken_one_is_named(kemory, put, home):
    server = '[server]\nfile = "~/novel.json"\nat = ["servers"]\nentry = { run = "{argv}" }\n'
    put(".kemory/hosts/novel.toml", f'\ufeffname = "Novel"\n{server}')
    put(".kemory/hosts/zed.toml", '[server]\nfile = "~/zed.json"\n')
    put(".kemory/hosts/torn.toml", "name = \n")
    put(".kemory/hosts/odd.toml", 'name = "Odd"\n' + server.replace('["servers"]', '"servers"'))
    warned = kemory("mcp", "install", "--host", "novel,zed").stderr
    assert all(text in warned for text in ("torn.toml", "line 1", "odd.toml", "server.at"))
    assert "kemory" in json.loads((home / "novel.json").read_text())["servers"]
    assert "kemory" in json.loads((home / "zed.json").read_text())["context_servers"]


NOVEL = """name = "Novel"
[server]
file = "~/novel.json"
at = ["servers"]
entry = { run = "{argv}" }
[hooks]
file = "~/hooks.json"
agent = "claude-code"
at = ["hooks", "{event}"]
handler = { command = "{command}" }
[hooks.events]
session-start = ["Start"]
"""


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('["Start"]', '"Start"', "events.session-start must be a list"),
        ("session-start", "session_start", "'session_start' is no kind of hook"),
        ('["Start"]', '[{ name = "Start", flags = "-x" }]', "flags cannot be '-x'"),
        ('["Start"]', '[{ name = "Start", handler = { a = "{typo}" } }]', "'typo'"),
        ("[hooks]", 'strict = "no"\n[hooks]', "server.strict cannot be 'no'"),
        ("[hooks]", "listed = true\n[hooks]", "{name}"),
        ("[hooks]", '[hooks]\nfollows = [{ file = "x" }]', "'at'"),
        ("~/hooks.json", "$HOME/hooks.json", "must start with"),
        ("~/novel.json", "novel.json", "must start with"),
    ],
)
def test_a_slip_in_a_host_file_is_named(right, wrong, cause, put):
    put(".kemory/hosts/good.toml", NOVEL)
    put(".kemory/hosts/novel.toml", NOVEL.replace(right, wrong))
    [problem] = registry.problems()
    assert cause in problem and {"good", "novel"} & registry.load().keys() == {"good"}


def test_our_own_host_files_pass_the_same_checks():
    for host in SHIPPED.values():
        host_checks.check(host)
