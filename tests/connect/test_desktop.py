"""The stand-in is a shell at the app's path. Like the app, it writes its config as it quits."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from kemory.cli import output, restarting
from kemory.cli.app import run
from kemory.connect import desktop, locations
from kemory.errors import KemoryError
from tests.conftest import KEMORY, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there can a shell be copied")

MACOS = "Claude.app/Contents/MacOS/Claude"
INSTALL = ("mcp", "install", "--host", "claude-desktop")
IN_MEMORY = '{"theme": "dark"}'


class StandIn:
    def __init__(self, folder, config):
        self.folder, self.config, self.started = folder, config, []
        self.pid_file = folder / "pids"
        self.pid_file.touch()

    def program(self, path):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy("/bin/sh", self.folder / path)

    def start(self, path=MACOS, **variables):
        save = f"printf %s {shlex.quote(IN_MEMORY)} > '{self.config}'; exit"
        script = (
            f"trap {shlex.quote(save)} TERM; echo $$ >> '{self.pid_file}'; "
            "while :; do /bin/sleep 0.02; done"
        )
        app = subprocess.Popen([self.program(path), "-c", script], env=os.environ | variables)
        self.started.append(app)
        eventually(lambda: app.pid in self.pids())
        return app

    def pids(self):
        return [int(line) for line in self.pid_file.read_text().split()]


@pytest.fixture
def claude(tmp_path, put):
    stand_in = StandIn(tmp_path, put(".config/Claude/claude_desktop_config.json", "{}"))
    yield stand_in
    for app in stand_in.started:
        app.kill()
        app.wait()
    for pid in stand_in.pids()[len(stand_in.started) :]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_without_a_terminal_the_flag_is_named_and_the_file_left(kemory, claude, home):
    app = claude.start()
    assert "--yes" in kemory(*INSTALL, "--host", "zed", status=1).stderr
    assert "--yes" in kemory("mcp", "install", "--config", claude.config, status=1).stderr
    kemory(*INSTALL, "--dry-run")
    assert claude.config.read_text() == "{}" and app.poll() is None
    assert (home / ".config/zed/settings.json").exists()


@pytest.mark.parametrize("path", [MACOS, "AnthropicClaude/app-1.2.3/claude.exe"])
def test_yes_quits_edits_and_reopens_once(kemory, claude, path):
    app = claude.start(path)
    report = kemory.json(*INSTALL, "--yes")
    assert app.poll() is not None
    assert report["items"][0]["reopened"] and report["next_steps"] == []
    config = json.loads(claude.config.read_text())
    assert config["theme"] == "dark" and "kemory" in config["mcpServers"]
    eventually(lambda: len(claude.pids()) == 2)
    assert not kemory.json(*INSTALL)["items"][0]["changed"]  # Nothing to edit, so nothing to ask.
    assert "--yes" in kemory("disconnect", "--host", "claude-desktop", status=1).stderr


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 1)])
def test_a_terminal_is_asked(claude, answer, status):
    app, (ours, theirs) = claude.start(), os.openpty()
    os.write(ours, f"{answer}\n".encode())
    done = subprocess.run([KEMORY, *INSTALL], stdin=theirs, stderr=theirs, timeout=60)
    assert b"Quit and reopen it?" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == status
    assert ("kemory" in claude.config.read_text()) == (app.poll() is not None) == (answer == "y")
    eventually(lambda: len(claude.pids()) == 2 - status)


@pytest.mark.parametrize("command", ["connect", "disconnect"])
@pytest.mark.parametrize("key", [b"\x03", b"\x04"], ids=["ctrl-c", "ctrl-d"])
def test_giving_up_at_the_question_changes_no_client(command, key, cli, claude, snapshot):
    hosts = ("--host", "amp,claude-desktop,zed")
    if command == "disconnect":
        cli("mcp", "install", *hosts)
    before, app, (ours, theirs) = snapshot(), claude.start(), os.openpty()
    process = subprocess.Popen(
        [KEMORY, command, *hosts],
        preexec_fn=lambda: os.login_tty(theirs),
    )
    os.close(theirs)
    screen = b""
    while b"[y/N]" not in screen:
        screen += os.read(ours, 4096)
    eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
    os.write(ours, key)
    with suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
    os.close(ours)
    assert (process.wait(60), b"Traceback" in screen) == (130, False), screen
    assert snapshot() == before and app.poll() is None


def test_ctrl_c_while_it_quits_still_reopens_it(claude, monkeypatch):
    def interrupted(app, quit=desktop.App.quit):
        quit(app)
        raise KeyboardInterrupt

    claude.start()
    monkeypatch.setattr(desktop.App, "quit", interrupted)
    assert run([*INSTALL, "--yes"], {}) == 130
    eventually(lambda: len(claude.pids()) == 2, seconds=10)


def test_claude_code_and_another_homes_app_are_not_it(cli, claude, tmp_path):
    claude.start("claude.app/Contents/MacOS/claude")
    claude.start(".local/bin/claude.exe")
    claude.start(HOME=str(tmp_path))
    assert cli(*INSTALL)["items"][0]["changed"]


def test_a_process_that_was_the_app_a_moment_ago_is_not_it(claude):
    command = [claude.program(MACOS), "-c", "read line; exec /bin/cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert desktop.running()
        os.write(process.stdin.fileno(), b"\n")
        eventually(lambda: os.readlink(f"/proc/{process.pid}/exe").endswith("cat"))
        assert desktop.running() is None


def test_the_store_package_is_reopened_by_its_id(claude):
    claude.start("WindowsApps/Claude_1.2.3.0_x64__pzs8sxrjxfjjc/app/claude.exe")
    assert desktop.running().opener[1] == r"shell:AppsFolder\Claude_pzs8sxrjxfjjc!Claude"


def test_it_never_quits_the_app_that_it_runs_in(claude):
    script = shlex.join([str(KEMORY), *INSTALL, "--yes"]) + '; echo "alive $?"'
    done = subprocess.run([claude.program(MACOS), "-c", script], capture_output=True, text=True)
    assert done.stdout == "alive 1\n" and "another terminal" in done.stderr
    assert claude.config.read_text() == "{}"


def test_inside_the_app_on_macos_it_continues_in_terminal(tmp_path, home, monkeypatch):
    opener = tmp_path / "bin/open"
    opener.write_text('#!/bin/sh\n[ "$1 $2" = "-a Terminal" ] && cd / && exec "$3"\n')
    opener.chmod(0o755)
    monkeypatch.setattr(locations, "SYSTEM", "macos")
    monkeypatch.setattr(sys, "argv", ["kemory", "mcp", "install", "--config", "it's $here.json"])
    monkeypatch.setattr(output, "is_interactive", lambda: False)
    inside = desktop.App([], [], runs_us=True)
    with pytest.raises(KemoryError, match="--yes"):
        restarting.consent(yes=False)(inside)
    assert not (home / "it's $here.json").exists()
    with pytest.raises(KemoryError, match="continues in Terminal"):
        restarting.consent(yes=True)(inside)
    assert "kemory" in (home / "it's $here.json").read_text()
    assert not Path(home, ".kemory/continue.command").exists()
