import json
import os
import subprocess
import sys

import pytest

from tests.conftest import KEMORY


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ("hook capture --bogus", "{}"),
        ("hook capture --agent", "{}"),
        ("hook nonsense", "{}"),
        ("hook session-start --agent nobody", "{}"),
        ("hook session-start --env nowhere", "{}"),
        ("hook session-start --env", "{}"),
        ("hook session-start", "{not json"),
        ("hook session-start", "[1]"),
        pytest.param("hook session-start", "[" * 100_000, id="deep"),
        ("hook capture", '{"transcript_path": "missing.jsonl"}'),
    ],
)
def test_failures_are_silent(kemory, arguments, stdin):
    done = kemory(*arguments.split(), stdin=stdin)
    assert (done.stdout, done.stderr) == ("", "")


def test_debugging_explains(kemory):
    done = kemory("hook", "capture", "--bogus", env={"KEMORY_HOOK_DEBUG": "1"})
    assert "--bogus" in done.stderr


@pytest.mark.parametrize(("sent", "timeout", "answers"), [(b"", "0.2", False), (b"{}", "60", True)])
def test_an_unclosed_stdin_does_not_hang(sent, timeout, answers):
    command = [KEMORY, "hook", "session-start"]
    env = os.environ | {"KEMORY_HOOK_TIMEOUT": timeout}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdin.write(sent)
        hook.stdin.flush()
        assert hook.wait(30) == 0
        assert bool(hook.stdout.read()) == answers


def imported(kemory, *arguments, stdin):
    done = kemory(*arguments, stdin=stdin, env={"PYTHONPROFILEIMPORTTIME": "1"})
    names = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    # `org` is what the standard library looks for in case it runs on Jython.
    return {name.partition(".")[0] for name in names[names.index("site") + 1 :]} - {"org"}


def test_the_fast_lane_imports_little(kemory, chat, captured):
    session = chat().say("My password is Hunter2Hunter2!")
    payload = json.dumps(session.payload(), default=str)
    hooks = imported(kemory, "hook", "capture", stdin=payload)
    hooks |= imported(kemory, "hook", "session-start", stdin=payload)
    bridge = imported(kemory, "mcp", "serve", stdin='{"id": 1, "method": "tools/list"}\n')
    assert captured() == ["- My password is [REDACTED]"]
    assert (hooks | bridge) - sys.stdlib_module_names == {"kemory"}
    assert not hooks & {"typing", "pathlib", "dataclasses", "subprocess", "hashlib", "socket"}
    assert not bridge & {"inspect", "subprocess", "socket"}


@pytest.mark.parametrize("environment", ["embedded", "local"])
def test_a_turn_in_plain_words_needs_no_pattern(environment, kemory, chat):
    kemory("remember", "We deploy the billing service on Fridays.")
    asked = "When do we deploy the billing service?"
    payload = json.dumps(chat().say(asked).payload() | {"prompt": asked}, default=str)
    for hook in ("session-start", "prompt", "capture"):
        loaded = imported(kemory, "--env", environment, "hook", hook, stdin=payload)
        assert "_sqlite3" in loaded and not loaded & {"re", "json", "enum", "subprocess"}


def test_damaged_settings_do_not_cost_the_brief(kemory, home):
    kemory("remember", "Answers are short.")
    (home / ".kemory/config.json").write_text('{"toolsets": "te')
    told = kemory("hook", "session-start", "--agent", "text", stdin='{"session_id": "a"}').stdout
    assert "Answers are short." in told and "config.json is not valid JSON" in told
