import json
import os
import subprocess

import pytest

from tests.conftest import KEMORY

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The stand-in programs are shell scripts.")

SOURCE = "git+https://example.com/acme/kemory@v1"
CONNECT = ("connect", "copilot-cloud", "--from", SOURCE)


@pytest.fixture
def repo(make_repo):
    return make_repo("shop", "git@github.com:acme/shop.git")


@pytest.fixture
def program(tmp_path):
    def install(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return install


def hooks_of(repo):
    return json.loads((repo / ".github/hooks/kemory.json").read_text())["hooks"]


def test_gh_gets_the_key_on_stdin_and_a_second_run_rotates_it(kemory, vault, repo, home, program):
    program("gh", 'echo "$* < $(cat)" >> "$HOME/gh.log"')
    done = kemory(*CONNECT, cwd=repo)
    (agent,) = vault.agents.values()
    key, hooks = agent["api_key"], hooks_of(repo)
    assert (agent["agent_name"], agent["status"]) == ("copilot-cloud acme/shop", "active")
    assert (home / "gh.log").read_text().splitlines() == [
        f"secret set {name} --app agents --repo acme/shop < {key}"
        for name in ("KEMORY_API_KEY", "COPILOT_MCP_KEMORY_API_KEY")
    ]
    assert key not in done.stdout + done.stderr + json.dumps(hooks)
    assert json.loads(done.stdout)["mcpServers"]["kemory-team"]["url"] == f"{vault.url}/mcp/v1"

    kemory(*CONNECT, cwd=repo)
    assert len(vault.agents) == 1
    assert key not in vault.keys
    assert hooks_of(repo) == hooks


def test_without_a_working_gh_the_key_is_shown(kemory, vault, repo, program):
    assert kemory.json(*CONNECT, "--dir", repo)["api_key"] in vault.keys
    program("gh", "echo 'HTTP 403' >&2; exit 1")
    done = kemory(*CONNECT, cwd=repo)
    assert "HTTP 403" in done.stderr
    assert done.stdout.split()[0] in vault.keys


def test_the_originals_hook_is_replaced_and_the_users_is_kept(kemory, vault, repo):
    old = {"type": "command", "bash": "npx -y kemory --env prod hook session-start --agent copilot"}
    theirs = {"type": "command", "bash": "./scripts/kemory-report"}
    (repo / ".github/hooks").mkdir(parents=True)
    before = json.dumps({"version": 1, "hooks": {"sessionStart": [old, theirs]}})
    (repo / ".github/hooks/kemory.json").write_text(before)
    assert SOURCE in kemory(*CONNECT, "--dry-run", cwd=repo).stdout
    kemory("connect", "--dry-run", *CONNECT[1:], cwd=repo, status=2)
    assert not vault.agents
    kemory(*CONNECT, cwd=repo)
    ours, kept = hooks_of(repo)["sessionStart"]
    assert SOURCE in ours["bash"]
    assert kept == theirs


@pytest.mark.parametrize(
    "source",
    ["kemory", "/src/kemory", "git+https://me:hunter2@example.com/k", "http://example.com"],
)
def test_a_source_unfit_to_commit_is_refused(kemory, vault, repo, source):
    done = kemory(*CONNECT[:-1], source, cwd=repo, status=2)
    assert "hunter2" not in done.stderr
    assert not vault.requests
    assert not (repo / ".github").exists()


def test_a_link_out_of_the_repository_is_refused(kemory, vault, repo, home):
    (home / "elsewhere").mkdir()
    (repo / ".github").symlink_to(home / "elsewhere")
    assert "leads out of the repository" in kemory(*CONNECT, cwd=repo, status=1).stderr
    assert not vault.requests and not list((home / "elsewhere").iterdir())


@pytest.mark.parametrize("where", ["the PATH", "the tool cache"])
def test_the_hooks_install_once_and_work_in_a_bare_sandbox(
    kemory, vault, repo, tmp_path, program, where
):
    key = kemory.json(*CONNECT, cwd=repo)["api_key"]
    vault.add("We deploy on Fridays", "project:shop")
    vault.summaries["project:shop"] = "We deploy on Fridays"
    sandbox = tmp_path / "sandbox"
    sandbox.mkdir()

    def start_session(session="first", **variables):
        line = hooks_of(repo)["sessionStart"][0]["bash"]
        return subprocess.run(
            ["/bin/sh", "-c", line.replace("/opt/hostedtoolcache", str(tmp_path / "cache"))],
            input=json.dumps({"sessionId": session, "cwd": str(repo), "source": "new"}),
            env=os.environ | {"HOME": str(sandbox)} | variables,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    program("python3", "exit 1")
    assert start_session(KEMORY_API_KEY=key) == ""
    make_venv = 'mkdir -p "$3/bin" && cp "$0" "$3/bin/python"'
    install = f'echo "$5" | tee -a "$HOME/installed"; ln -s "{KEMORY}" "$(dirname "$0")/kemory"'
    python = f'case "$2" in venv) {make_venv};; pip) {install};; esac'
    if where == "the tool cache":
        for version, script in (("3.13.9", "exit 1"), ("3.14.2", python), ("3.9.1", "exit 1")):
            (tmp_path / f"cache/Python/{version}/x64/bin").mkdir(parents=True)
            program(f"../cache/Python/{version}/x64/bin/python3", script)
    else:
        program("python3", python)
    assert start_session() == ""
    assert not list(sandbox.iterdir())
    for session in ("installs", "reuses"):
        reply = json.loads(start_session(session, KEMORY_API_KEY=key))
        assert "Fridays" in reply["additionalContext"]
    assert (sandbox / "installed").read_text() == f"kemory @ {SOURCE}\n"
