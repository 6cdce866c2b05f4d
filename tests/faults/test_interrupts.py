"""Ctrl-C on a real terminal, in the commands that patch, audit or wait for a model."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.conftest import KEMORY, eventually
from tests.models.provider import STALL, words

pytestmark = pytest.mark.skipif(os.name == "nt", reason="signals and terminals")

CTRL_C = "\x03"
TOKEN = "ghp_" + "a1B2c3" * 6
PLAN = json.dumps({"edits": [{"path": "cart.py", "old": "1", "new": "2"}]})


class Terminal:
    def __init__(self, *arguments):
        self._ours, theirs = os.openpty()
        self.process = subprocess.Popen(
            [KEMORY, *arguments],
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)
        self.screen, self._seen = b"", 0

    def _read(self):
        assert select.select([self._ours], [], [], 60)[0], self.screen
        self.screen += (more := os.read(self._ours, 4096))
        return more

    def press(self, keys, *, after=""):
        while (at := self.screen.find(after.encode(), self._seen)) < 0:
            assert self._read(), self.screen
        self._seen = at + len(after)
        eventually(lambda: psutil.Process(self.process.pid).status() == psutil.STATUS_SLEEPING)
        os.write(self._ours, keys.encode())
        return self

    def ends_with(self, status):
        with suppress(OSError):
            while self._read():
                pass
        os.close(self._ours)
        assert (self.process.wait(60), b"Traceback" in self.screen) == (status, False), self.screen
        return " ".join(self.screen.decode().split())


@pytest.fixture
def cart(make_repo, monkeypatch):
    monkeypatch.chdir(root := make_repo("till"))
    (root / "cart.py").write_text("total = 1\n")
    return root / "cart.py"


def test_patching(cart, provider, kemory):
    provider.say(PLAN)
    kemory("code", "plan", "Raise the total")
    Terminal("code", "apply").press(CTRL_C, after="[y/N]").ends_with(130)
    assert cart.read_text() == "total = 1\n"

    tests = (
        f"{sys.executable} -c \"print('run' + 'ning', flush=True); import time; time.sleep(60)\""
    )
    applying = Terminal("code", "apply", "--test-command", f"exec {tests} 2>/dev/null")
    applying.press("y\n", after="[y/N]").press(CTRL_C, after="running")
    assert "was stopped. The patch is still applied" in applying.ends_with(130)

    Terminal("code", "apply", "--undo").press(CTRL_C, after="[y/N]").ends_with(130)
    assert cart.read_text() == "total = 2\n"
    Terminal("code", "apply", "--undo").press("y\n", after="[y/N]").ends_with(0)
    assert cart.read_text() == "total = 1\n"


@pytest.mark.parametrize(
    "command", ["ask Why", "code plan Raise", "consensus -m openai:a,openai:b Why"]
)
def test_waiting_for_a_model(cart, provider, home, command):
    for _ in range(2):
        provider.send([*words("Half an"), STALL])
    terminal = Terminal(*command.split())
    eventually(lambda: provider.requests)
    terminal.press(CTRL_C).ends_with(130)
    assert not (home / ".kemory" / "patches").exists()


def test_chat_drops_a_line_then_an_answer_then_ends(provider):
    provider.send([*words("Halfway there"), STALL])
    provider.say("Whole")
    chat = Terminal("chat").press("unsent", after=">").press(CTRL_C, after="unsent")
    chat.press("former\r", after="\x1b[?2004h").press(CTRL_C, after="there")
    chat.press("", after="incomplete").press("second\r", after="\x1b[?2004h")
    chat.press("", after="tokens in").press(CTRL_C, after="\x1b[?2004h").ends_with(0)
    assert "unsent" not in provider.sent(0) and "Question: former" in provider.sent(0)
    assert "former" not in provider.sent(1) and "Halfway" not in provider.sent(1)


def test_audit_at_its_question(kemory, captured):
    kemory("remember", "--no-redact", f"Deploy with {TOKEN}")
    Terminal("audit", "--only", "vault", "--fix").press(CTRL_C, after="[y/N]").ends_with(130)
    assert captured() == [f"Deploy with {TOKEN}"]


def test_audit_ends_an_auditor_that_ignores_it(cart, home, tmp_path):
    stubborn = tmp_path / "bin" / "semgrep"
    stubborn.write_text(
        f"#!{sys.executable} -S\nimport os, signal, time\n"
        "for one in signal.SIGINT, signal.SIGHUP: signal.signal(one, signal.SIG_IGN)\n"
        "open(f'../{os.getpid()}.pid', 'w'); time.sleep(60)"
    )
    stubborn.chmod(0o755)
    terminal = Terminal("audit", "--only", "auditors")
    pid = int(eventually(lambda: next(home.glob("*.pid"), None)).stem)
    assert "Found" not in terminal.press(CTRL_C).ends_with(130)
    assert not psutil.pid_exists(pid)


def test_json_output_is_one_document_even_so(home):
    os.mkfifo(pipe := home / "rows.jsonl")
    command = [KEMORY, "--output", "json", "import", str(pipe)]
    with (
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
        ) as process,
        pipe.open("w"),  # This returns once the command is reading.
    ):
        process.send_signal(signal.SIGINT)
        assert json.load(process.stdout)["error"]["code"] == "cancelled"
    assert process.returncode == 130
