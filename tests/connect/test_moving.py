"""Connecting to a remote vault after the embedded one."""

import json
import os

import pytest

from kemory.auth import environments
from kemory.cli import importing, output
from kemory.cli.app import run
from kemory.connect import launcher
from tests.remote.conftest import vault  # noqa: F401

pytestmark = pytest.mark.usefixtures("vault")
TO_TEAM = ["connect", "--host", "cursor"]


@pytest.fixture
def entries(cli, home, vault):  # noqa: F811
    cli("--env", "embedded", "mcp", "install", "--host", "cursor")
    environments.make_default(environments.choose("embedded"))
    return lambda: set(json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"])


@pytest.fixture
def answering(monkeypatch):
    def connect(agrees):
        monkeypatch.setattr(output, "is_interactive", lambda: True)
        monkeypatch.setattr("typer.confirm", lambda *question, **how: agrees)
        assert run(TO_TEAM, {"env": "team"}) == 0

    return connect


@pytest.mark.parametrize(
    ("agrees", "left"), [(True, {"kemory-team"}), (False, {"kemory", "kemory-team"})]
)
def test_a_person_is_asked_about_the_old_vaults_tools(agrees, left, entries, answering, home):
    answering(agrees)
    assert entries() == left
    assert "--env team hook" in (home / ".cursor/hooks.json").read_text()


def test_a_script_is_given_the_command_that_removes_them(entries, cli):
    [step] = [one for one in cli("--env", "team", *TO_TEAM)["next_steps"] if "disconnect" in one]
    assert entries() == {"kemory", "kemory-team"}
    cli(*step.rpartition(": kemory ")[2].split())
    assert entries() == {"kemory-team"}


@pytest.mark.parametrize("was_used", [True, False])
def test_either_the_copy_or_past_prompts_are_offered(
    was_used, entries, answering, cli, monkeypatch, capsys
):
    """Both would store each prompt twice, and bring back the forgotten ones."""
    offers = []
    monkeypatch.setattr(importing, "offer_past_prompts", lambda *given: offers.append(given))
    if was_used:
        cli("--env", "embedded", "remember", "We deploy on Fridays.")
    answering(True)
    assert ("To copy them over" in capsys.readouterr().err, not offers) == (was_used, was_used)


@pytest.mark.skipif(os.name == "nt", reason="uv copies the command there")
def test_connect_says_when_a_shell_will_not_find_the_command(cli, home, monkeypatch):
    (folder := home / ".local/bin").mkdir(parents=True)
    (folder / "kemory").symlink_to(launcher.locate().path)
    assert "Add ~/.local/bin to your PATH" in cli(*TO_TEAM)["next_steps"][-1]
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    assert cli(*TO_TEAM)["next_steps"] == []
