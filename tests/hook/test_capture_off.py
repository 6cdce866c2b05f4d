"""What was typed while capture was off stays out, whichever way the transcript is read later."""

import uuid

import pytest

OFF = {"KEMORY_AUTO_CAPTURE": "0"}


def submit(session, prompt, env=None):
    session.kemory.hook("prompt", session.payload(prompt=prompt), env=env)
    session.log({"type": "user", "uuid": str(uuid.uuid4()), "message": {"content": prompt}})
    return session


@pytest.mark.parametrize("turn", ["is interrupted", "ends with capture on"])
def test_a_turn_that_no_hook_ended_with_capture_off(chat, captured, turn):
    session = chat()
    session.start()
    submit(session, "off", OFF)
    if turn == "ends with capture on":
        session.stop()
    submit(session, "on").stop()
    assert captured() == ["- on"]


def test_a_fork_of_the_session(chat, captured):
    first, fork = chat(), chat()
    first.start(env=OFF)
    submit(first, "off", OFF).stop(env=OFF)
    fork.path.write_bytes(first.path.read_bytes())
    fork.start("resume")
    submit(fork, "on").stop()
    assert captured() == ["- on"]


@pytest.mark.parametrize("read_by", ["a hook", "an import"])
def test_another_vault(kemory, chat, captured, home, read_by):
    session = chat(arguments=("--env", "local"))
    session.path = home / ".claude/projects/shop" / session.path.name
    session.path.parent.mkdir(parents=True)
    session.log({"cwd": str(home)})
    session.say("off").stop(env=OFF)
    session.say("on").stop()
    if read_by == "a hook":
        session.arguments = ("--env", "embedded")
        session.stop()
    else:
        kemory("import", "--from", "claude-code", "--yes")
    assert captured() == ["- on"]
