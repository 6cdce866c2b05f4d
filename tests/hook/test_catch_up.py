"""Sessions that die before their hook has run."""

import json
import random
import re
import shutil
from collections import Counter

from kemory.hook import catch_up
from tests.conftest import FIXTURES, eventually
from tests.remote.background import unsent


def test_the_next_session_picks_up_after_one_that_was_killed(chat, captured):
    killed = chat()
    killed.start()
    killed.say("Move the cache to Redis")
    assert "Move the cache to Redis" in chat().start()
    killed.stop()
    assert captured() == ["- Move the cache to Redis"]


def test_a_fork_that_is_killed_in_its_first_turn_is_picked_up(chat, captured):
    killed = chat()
    killed.start("resume")
    killed.say("left behind")
    chat().start()
    assert captured() == ["- left behind"]


def test_many_sessions_die_together(chat, captured):
    killed = [chat() for _ in range(catch_up.SESSIONS_IN_HOOK + 3)]
    for session in killed:
        session.start()
    for number, session in enumerate(killed):
        session.say(f"task {number}")
    chat().start()
    eventually(lambda: len(captured()) == len(killed))
    assert set(captured()) == {f"- task {number}" for number in range(len(killed))}


def test_a_session_dies_after_others_have_had_their_turns(chat, captured):
    killed, others = chat(), [chat() for _ in range(6)]
    for session in (killed, *others):
        session.start()
    killed.say("left behind")
    for session in others:
        session.say("finished").stop()
    assert "left behind" in chat().start()


def test_a_session_dies_in_a_long_turn(chat, captured):
    killed = chat()
    killed.start()
    killed.say("Run everything")
    killed.log({"type": "assistant", "message": {"content": "x" * catch_up.BYTES_IN_HOOK}})
    killed.say("And then this")
    chat().start()
    eventually(lambda: "And then this" in "".join(captured()))
    assert "\n".join(captured()) == "- Run everything\n- And then this"


def test_broken_settings_in_its_folder_do_not_cost_the_brief(kemory, chat, captured, make_repo):
    repo = make_repo("shop")
    (repo / "legal").mkdir()
    kemory("remember", "Deploys on Fridays.", cwd=repo)
    killed = chat(repo / "legal")
    killed.start()
    (repo / "legal" / ".kemory.toml").write_text("capture = no")
    killed.say("off")
    assert "Fridays" in chat(repo).start()
    assert captured() == ["Deploys on Fridays."]


def test_sub_agents_do_not_stand_in_the_way(kemory, chat, captured):
    killed = chat()
    killed.start()
    for _ in range(catch_up.SESSIONS_IN_HOOK):
        helper = chat()
        shutil.copy(FIXTURES / "clients/codex/transcript-subagent.jsonl", helper.path)
        helper.start()
        helper.stop()
    killed.say("left behind")
    assert "left behind" in chat().start()
    assert captured() == ["- left behind"]


def test_what_is_typed_into_a_disconnected_client_is_left_alone(kemory, chat, captured):
    def start_codex(id):
        kemory.hook("session-start", {"session_id": id, "source": "startup"}, agent="codex")

    kemory("mcp", "install", "--host", "claude-code")
    old = chat()
    old.start()
    kemory("disconnect", "--host", "claude-code", "--dry-run")
    old.say("connected")
    start_codex("first")
    assert captured() == ["- connected"]

    kemory("disconnect", "--host", "claude-code")
    old.start("clear")  # It has its hooks until it is restarted.
    old.say("disconnected")
    start_codex("second")
    assert captured() == ["- connected"]

    again = chat()
    again.start()
    again.say("connected again")
    assert "connected again" in chat().start()


def test_a_session_that_went_on_in_another_vault_is_left_to_it(chat, home):
    remote = ("--env", "local")
    moved = chat(arguments=remote)
    moved.start()
    moved.say("for the team").stop()
    moved.arguments = ("--env", "embedded")
    moved.start("resume")
    moved.say("for this machine")
    chat(arguments=remote).start()
    assert unsent(home) == 1
    assert "for this machine" in chat().start()


def test_every_prompt_of_interleaved_sessions_is_stored_once(chat, captured):
    dice, running, typed = random.Random(4), [], []
    for number in range(40):
        if len(running) < 8:
            running.append(chat())
            running[-1].start(dice.choice(["startup", "resume"]))
        session = dice.choice(running)
        typed.append(f"prompt {number}.")
        session.say(typed[-1])
        if dice.random() < 0.3:
            running.remove(session)
        else:
            session.stop()
    chat().start()

    def stored():
        return Counter(re.findall(r"prompt \d+\.", json.dumps(captured())))

    eventually(lambda: len(stored()) == len(typed))
    assert stored() == Counter(typed)
