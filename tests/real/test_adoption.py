"""Taking over from the Go original, and running beside it."""

import json
import os
import subprocess

import pytest

from tests.conftest import FIXTURES
from tests.real.programs import tool
from tests.remote.background import settle
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import API_KEY, MockVault

HOSTS = "claude-code,codex,gemini-cli,copilot-cli,cursor,opencode"
TRANSCRIPTS = [
    p for p in sorted(FIXTURES.glob("clients/*/transcript*")) if "subagent" not in p.name
]


def original(*arguments, stdin="", **env):
    command = [tool("original/bin/kemory"), "--env", "team", *arguments]
    subprocess.run(command, input=stdin, env=os.environ | env, text=True, check=True)


def original_captures(payload, agent="claude-code"):
    stdin = json.dumps(payload | {"hook_event_name": "SessionEnd"}, default=str)
    original("hook", "capture", "--agent", agent, stdin=stdin)


@pytest.fixture
def vault(home):
    with MockVault() as vault:
        vault.dedup = False
        sign_in(home, vault)
        (home / ".kemory" / "credentials-team").unlink()
        (home / ".kemory" / "default-env").unlink()
        original("login", "--local", KEMORY_API_KEY=API_KEY)
        yield vault


def test_connect_adopts_the_originals_home(kemory, vault, chat, home):
    original("connect", "--host", HOSTS)
    session = chat(arguments=["--env", "team"]).say("one", "two")
    original_captures(session.payload())
    credentials = (home / ".kemory" / "credentials-team").read_bytes()

    assert kemory.json("--env", "team", "connect", "--host", HOSTS)["ok"]

    assert (home / ".kemory" / "credentials-team").read_bytes() == credentials
    files = [p for p in home.rglob("*") if p.is_file() and ".kemory" not in p.parts]
    texts = {str(path.relative_to(home)): path.read_text() for path in files}
    assert not [name for name, text in texts.items() if '"kemory"' in text or '"kemory --' in text]
    servers = {name: text.count('"serve"') for name, text in texts.items() if '"serve"' in text}
    assert list(servers.values()) == [1] * 6
    for name in (".codex/hooks.json", ".cursor/hooks.json", ".copilot/hooks/kemory.json"):
        assert {len(handlers) for handlers in json.loads(texts[name])["hooks"].values()} == {1}

    session.say("three").stop()
    settle(home)
    original_captures(session.say("four").payload())
    session.stop("SessionEnd")
    settle(home)
    lines = [line for text in vault.contents() for line in text.splitlines() if line[:2] == "- "]
    assert lines == ["- one", "- two", "- three", "- four"]


@pytest.mark.parametrize(
    "transcript", TRANSCRIPTS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_we_count_turns_as_the_original_does(kemory, vault, home, transcript):
    original_captures({"session_id": "theirs", "transcript_path": transcript})
    kemory.hook("capture", {"session_id": "ours", "transcript_path": transcript}, "--env", "team")
    settle(home)
    marks = (home / ".kemory" / ".captured" / name for name in ("theirs", "ours"))
    theirs, ours = (json.loads(m.read_text())["captured_turns"] if m.exists() else 0 for m in marks)
    assert ours == theirs
