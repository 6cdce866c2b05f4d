import json
import shutil

import pytest

from tests.conftest import FIXTURES, eventually
from tests.remote.background import kill_children, settle, unsent
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import API_KEY, ORG, OTHER_ORG, org_of

TOKEN = "ghp_" + "a1B2c3" * 6


@pytest.fixture(autouse=True)
def no_child_outlives_the_test(home):
    yield
    kill_children(home)


def prompts(vault):
    return [content.partition("\n\n")[2] for content in vault.contents()]


def test_a_capture_arrives_redacted_in_the_hosted_form(vault, chat, home):
    session = chat()
    session.say(f"Push with {TOKEN}").stop()
    session.say("yes").stop()
    session.say("yes").stop("SessionEnd")
    settle(home)
    assert prompts(vault) == ["- Push with [REDACTED]", "- yes", "- yes"]
    body = vault.sent("/memories", "POST")[0].body
    assert (body["namespace"], body["namespace_tag"]) == ("user:sessions", "session-capture")
    assert (body["visibility"], body["session_id"]) == ("user-private", session.id)
    assert body["metadata"].items() >= {"source": "claude-code", "turns": 1}.items()
    assert unsent(home) == 0


@pytest.mark.parametrize(
    "fault", [{"drop": "before"}, {"drop": "after"}, {"status": 500, "applied": True}], ids=str
)
def test_an_unanswered_write_is_stored_once(vault, chat, home, fault):
    vault.dedup = False
    vault.fail("/memories", **fault)
    chat().say("once").stop()
    settle(home)
    assert (prompts(vault), unsent(home)) == (["- once"], 0)


def test_the_hook_does_not_wait_and_a_later_command_delivers(kemory, vault, chat, home):
    vault.fail(stall=600)
    chat().say("later").stop()
    eventually(lambda: vault.requests)
    kill_children(home)
    assert (vault.contents(), unsent(home)) == ([], 1)
    vault.faults.clear()
    kemory("ls")
    settle(home)
    assert prompts(vault) == ["- later"]


def test_a_refused_capture_is_kept_and_blocks_no_other(kemory, vault, chat, home):
    vault.fail("/memories", status=422)
    chat().say("refused").stop()
    chat().say("accepted").stop()
    settle(home)
    assert (prompts(vault), unsent(home)) == (["- accepted"], 1)
    assert "1 batch of prompts" in kemory().stdout


def test_a_capture_goes_only_to_its_account_and_organisation(kemory, vault, chat, home):
    kemory("logout")
    chat().say("for Ada at Acme").stop()
    sign_in(home, vault, email="bob@example.com")
    chat().say("for Bob").stop()
    settle(home)
    assert prompts(vault) == ["- for Bob"]
    sign_in(home, vault, active_org_id=OTHER_ORG)
    kemory("ls")
    settle(home)
    assert prompts(vault) == ["- for Bob", "- for Ada at Acme"]
    assert org_of(vault.sent("/memories", "POST")[-1]) == ORG


@pytest.mark.parametrize(("action", "arrived"), [("adopt", ["- stranded"]), ("discard", [])])
def test_a_rotated_keys_prompts_move_only_when_asked(
    kemory, community, chat, home, monkeypatch, action, arrived
):
    community.keys = {"new-key"}
    chat().say("stranded").stop()
    settle(home)
    monkeypatch.setenv("KEMORY_API_KEY", "new-key")
    (group,) = kemory.json("outbox")["items"]
    assert not group["yours"]
    assert "--yes" in kemory("outbox", action, group["account"], status=2).stderr
    assert (prompts(community), unsent(home)) == ([], 1)
    kemory("outbox", action, group["account"], "--yes")
    settle(home)
    assert (prompts(community), unsent(home)) == (arrived, 0)


def test_on_a_throwaway_machine_the_hook_waits_for_delivery(vault, chat, home):
    shutil.rmtree(home / ".kemory")
    env = {"CI": "true", "KEMORY_URL": vault.url, "KEMORY_API_KEY": API_KEY}
    chat().say("now").stop(env=env)
    assert prompts(vault) == ["- now"]


def test_the_shared_mark_is_honoured_and_kept_up(vault, chat, home):
    session = chat().say("theirs 1", "<command-name>/x</command-name>", "theirs 2", "<b>ours</b>")
    mark = home / ".kemory" / ".captured" / session.id
    mark.parent.mkdir()
    mark.write_text(json.dumps({"digest": "0" * 64, "captured_turns": 2}))
    session.say("ours too").stop()
    assert json.loads(mark.read_text())["captured_turns"] == 3
    session.say("theirs 3")
    mark.write_text(json.dumps({"digest": "1" * 64, "captured_turns": 4}))
    session.say("ours again").stop()
    session.say("and again").stop()
    settle(home)
    assert prompts(vault) == ["- <b>ours</b>\n- ours too", "- ours again", "- and again"]
    assert json.loads(mark.read_text())["captured_turns"] == 6


def test_a_codex_turn_that_the_original_stored_is_not_stored_again(kemory, vault, home):
    (home / ".kemory" / ".captured").mkdir()
    (home / ".kemory" / ".captured" / "s").write_text('{"digest": "", "captured_turns": 1}')
    payload = {"session_id": "s", "transcript_path": FIXTURES / "clients/codex/transcript.jsonl"}
    kemory.hook("capture", payload, agent="codex")
    settle(home)
    assert prompts(vault) == ["- Use tabs in this repository."]


@pytest.mark.parametrize("status", [404, 500, 501])
def test_a_vault_need_not_know_our_own_server_s_routes(vault, chat, status):
    vault.fail("/api/v1/server", status=status, times=None)
    env = {"CI": "true", "KEMORY_URL": vault.url, "KEMORY_API_KEY": API_KEY}
    chat().say("hello").stop(env=env)
    assert vault.sent("/api/v1/server", "GET") and prompts(vault) == ["- hello"]
