import json
import uuid

import pytest

from tests.conftest import FIXTURES, eventually
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import MockVault

PLACES = {
    "claude-code": ("claude-code", ".claude/projects/p/f4dd6106.jsonl"),
    "codex": ("codex", ".codex/sessions/2027/01/02/rollout-1.jsonl"),
    "gemini-cli": ("gemini", ".gemini/tmp/project/chats/session-1.jsonl"),
    "copilot-cli": ("copilot", ".copilot/session-state/412ea2e9/events.jsonl"),
}


@pytest.fixture
def old_chat(chat, home):
    def make(cwd, *prompts, day="2020-01-01"):
        session = chat(cwd)
        session.path = home / ".claude" / "projects" / "p" / session.path.name
        session.path.parent.mkdir(parents=True, exist_ok=True)
        for prompt in prompts:
            row = {"type": "user", "message": {"role": "user", "content": prompt}, "cwd": str(cwd)}
            session.log(row | {"uuid": str(uuid.uuid4()), "timestamp": f"{day}T10:00:00Z"})
        return session

    return make


def test_each_clients_prompts_arrive_under_their_project(kemory, home, make_repo, load):
    repo = make_repo("shop", "git@example.com:acme/shop.git")
    for fixture, place in PLACES.values():
        recorded = (FIXTURES / "clients" / fixture / "transcript.jsonl").read_text()
        (home / place).parent.mkdir(parents=True)
        (home / place).write_text(
            recorded.replace("/home/user/project", json.dumps(str(repo))[1:-1])
        )
    (home / ".gemini/tmp/project/.project_root").write_text(str(repo))

    assert "from 4 sessions in 1 project" in kemory("import", "--from", "all", status=2).stderr
    assert load.export() == []
    kemory("import", "--from", "all", "--yes")
    rows = load.export()
    assert len({row["source_agent_id"] for row in rows}) == len(rows) == 4
    for row in rows:
        assert row["content"].startswith("- Remember that we deploy on Fridays.")
        assert (row["project"], row["occurred_at"][:10]) == (
            "git:example.com/acme/shop",
            "2027-01-02",
        )
    assert kemory.json("import", "--from", "all")["added"] == 0


def test_hooks_and_imports_never_double_each_other(kemory, old_chat, home, load):
    session = old_chat(home, *(f"prompt {n}" for n in range(20)))
    session.stop()  # It takes the last twelve.
    session.say("yes")
    assert kemory.json("import", "--from", "claude-code", "-y")["added"] == 9
    session.say("yes").stop()
    lines = "\n".join(load.contents()).split("\n")
    assert sorted(lines) == sorted([*(f"- prompt {n}" for n in range(20)), "- yes", "- yes"])


def test_what_was_not_to_be_captured_stays_out(kemory, old_chat, make_repo, home, load):
    secret = make_repo("secret")
    (secret / ".kemory.toml").write_text("capture = false")
    old_chat(secret, "in a repository that opted out")
    paused = old_chat(home, "while capture was off")
    paused.stop(env={"KEMORY_AUTO_CAPTURE": "0"})
    paused.start("resume")
    paused.say("use <private>my name</private>password=hunter2hunter2")
    assert kemory.json("import", "--from", "claude-code", "-y")["capture_off"] == 1
    assert load.contents() == ["- use password=[REDACTED]"]


def test_old_prompts_do_not_push_newer_sessions_out_of_the_brief(kemory, old_chat, chat, home):
    chat().say("what I did today").stop()
    for n in range(1, 8):
        old_chat(home, f"long ago {n}", day=f"2020-01-0{n}")
    kemory("import", "--from", "claude-code", "-y")
    brief = chat().start()
    assert brief.index("long ago 7") < brief.index("what I did today")
    assert "long ago 3" not in brief


def test_past_prompts_reach_a_remote_vault_once(kemory, old_chat, home):
    session = old_chat(home, "from long ago")
    with MockVault() as remote:
        sign_in(home, remote)
        assert kemory.json("import", "--from", "claude-code", "-y")["added"] == 1
        session.say("from today").stop()
        eventually(lambda: len(remote.contents()) >= 2)
        assert [text.partition("\n\n")[2] for text in remote.contents()] == [
            "- from long ago",
            "- from today",
        ]
        assert kemory.json("import", "--from", "claude-code")["added"] == 0


def test_what_was_forgotten_here_does_not_reach_a_remote_vault(kemory, old_chat, home):
    old_chat(home, "keep this\nand this", day="2020-01-01")
    old_chat(home, "regretted", day="2020-01-02")
    kemory("import", "--from", "claude-code", "-y")
    (regretted,) = kemory.json("recall", "regretted")["items"]
    kemory("forget", regretted["memory_id"], "--purge", "-y")
    with MockVault() as remote:
        sign_in(home, remote)
        assert kemory.json("import", "--from", "claude-code", "-y")["added"] == 1
        eventually(remote.contents)
        assert remote.contents()[0].endswith("- keep this\nand this")
