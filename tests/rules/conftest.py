import json

import pytest

from kemory.auth import environments
from kemory.hook.event import Event
from kemory.hook.guard import guard
from tests.connect.conftest import cli, put, snapshot  # noqa: F401

PUSH = ("--deny", r"git\s+push.*--force(?!-with-lease)")
PUSH += ("--must-fail", "git push --force", "--must-pass", "git push --force-with-lease")


@pytest.fixture(autouse=True)
def repo(make_repo, monkeypatch):
    root = make_repo("shop", "https://example.com/team/shop.git")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def enforce(cli):  # noqa: F811
    def add_and_verify(*options):
        rule = cli("rules", "add", "Never force a push", *(options or PUSH))
        return cli("rules", "verify", rule["id"][:8], "--yes")

    return add_and_verify


@pytest.fixture
def ask(repo):
    """The guard's reply, from this process."""

    def reply(payload, agent="claude-code"):
        payload = json.loads(json.dumps({"cwd": repo} | payload, default=str))
        return guard(Event(environments.choose(), agent, payload, {}, "guard"))

    return reply


@pytest.fixture
def blocks(ask):
    def is_denied(command, **more):
        return "deny" in ask({"tool_name": "Bash", "tool_input": {"command": command}} | more)

    return is_denied
