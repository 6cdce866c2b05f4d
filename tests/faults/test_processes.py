"""Closed streams, Ctrl-C, an ASCII locale, kills, crowds and upgrades."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import kemory as package
from tests.bridge.client import Bridge
from tests.conftest import KEMORY, eventually
from tests.rules.conftest import PUSH

pytestmark = pytest.mark.skipif(os.name == "nt", reason="signals and terminals")


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("command", ["--version", "ls", "mcp serve"])
def test_a_closed_pipe_ends_it_without_a_word(command, closed_pipe, cli):
    cli("remember", "Uses tabs.")
    ping = b'{"id": 1, "method": "ping"}\n'
    how = {"input": ping, "stdout": closed_pipe, "stderr": subprocess.PIPE}
    done = subprocess.run([KEMORY, *command.split()], **how)
    assert (done.stderr, done.returncode in (0, 1)) == (b"", True)


def test_a_write_succeeds_with_nobody_listening(closed_pipe, exported):
    subprocess.run([KEMORY, "remember", "Uses tabs."], stderr=closed_pipe, check=True)
    subprocess.run(["/bin/sh", "-c", '"$0" remember Deploys. <&- >&- 2>&-', KEMORY], check=True)
    assert len(exported()) == 2


@pytest.mark.parametrize("env", [{}, {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_a_c_locale_keeps_accents(env, kemory, exported):
    kemory("remember", "naïve ☕", env={"LC_ALL": "C", **env})
    assert exported()[0]["content"] == "naïve ☕"


def test_a_bridge_outlives_an_upgrade(tmp_path, repo):
    source, installed = Path(package.__file__).parent, tmp_path / "site/kemory"
    shutil.copytree(source, installed)
    with Bridge(cwd=repo, env={"PYTHONPATH": str(installed.parent)}) as bridge:
        bridge.tools()
        bridge.request("ping")
        shutil.rmtree(installed / "redaction")
        for file in installed.rglob("*.py"):
            file.write_text("raise SystemError('of the next release')")
        bridge.data("store_memory", content="Uses tabs.")
        assert "Uses tabs." in str(bridge.call("recall_memory", query="tabs"))


@pytest.mark.real
@pytest.mark.parametrize(
    ("command", "question"),
    [
        ("forget {memory}", "Forget"),
        ("forget {memory} --purge", "Erase"),
        ("rules verify {rule}", "Verify this"),
        ("rules retire {rule}", "Retire"),
        ("doctor --fix", "repair?"),
        ("uninstall", "[y/N]"),
        ("uninstall --purge", "[y/N]"),
        ("login --local --env local", "(hidden)"),
    ],
)
def test_ctrl_c_at_a_prompt_changes_nothing(command, question, cli, home, exported):
    memory = cli("remember", "Uses tabs.")["memory_id"]
    rule = cli("rules", "add", "Never force a push", *PUSH)["id"]
    (home / ".kemory").chmod(0o755)  # Something for doctor to repair.
    before = exported(), cli("rules", "list"), (home / ".kemory").stat().st_mode
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [KEMORY, *command.format(memory=memory, rule=rule).split()],
        preexec_fn=lambda: os.login_tty(theirs),
    )
    os.close(theirs)
    screen = b""
    while question.encode() not in screen:
        screen += os.read(ours, 4096)
    eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
    os.write(ours, b"\x03")
    with suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
    os.close(ours)
    assert (process.wait(60), b"Traceback" in screen) == (130, False), screen
    assert (exported(), cli("rules", "list"), (home / ".kemory").stat().st_mode) == before


KILLED_AT = """
import os, sys
from kemory.__main__ import main
from kemory.vault.database import Database
words, sys.argv[1:], run = sys.argv[1], sys.argv[2:], Database.run
def dying(self, sql, values=()):
    rows = run(self, sql, values)
    if words in sql:
        os.kill(os.getpid(), 9)
    return rows
Database.run = dying
main()
"""


def kill_at(words, *arguments):
    done = subprocess.run([sys.executable, "-c", KILLED_AT, words, *map(str, arguments)])
    assert done.returncode == -signal.SIGKILL


@pytest.mark.real
@pytest.mark.parametrize("words", ["journal_mode", "TABLE history", "user_version =", "COMMIT"])
def test_a_kill_during_a_migration(words, cli, doctor, exported):
    kill_at(words, "remember", "Uses tabs.")
    cli("remember", "Uses tabs.")
    assert len(exported()) == 1 and doctor()["vault"]["status"] == "pass"


@pytest.mark.real
def test_a_kill_during_an_import_or_a_recovery(cli, put, doctor, sql, home, exported):
    cli("remember", "Uses tabs.")
    file = put("notes.jsonl", "\n".join(json.dumps({"content": f"note {n}"}) for n in range(3000)))
    for words in ("BEGIN", "COMMIT"):
        kill_at(words, "import", file)
        assert doctor()["search index"]["status"] == "pass"
    cli("import", str(file))
    assert len(exported()) == 3001
    sql("UPDATE records SET metadata = '{' WHERE seq = 1")
    kill_at("INSERT INTO records", "doctor", "--fix", "--yes")
    doctor.fixes("vault", "is damaged")
    assert len(exported()) == 3001
    assert not list((home / ".kemory").rglob("old.db"))


@pytest.mark.real
def test_32_clients_at_once_lose_nothing_and_leave_no_process(chat, captured, doctor, home, repo):
    def work(number):
        session = chat(repo)
        with Bridge(cwd=repo) as bridge:
            session.start()
            for turn in range(5):
                bridge.data("store_memory", content=f"note {number} {turn}")
                bridge.data("recall_memory", query=f"note {number}")
            session.say(f"Please rename module number {number}").stop()

    def is_ours(process):
        with suppress(psutil.Error):
            return process.pid != os.getpid() and process.environ().get("HOME") == str(home)

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(work, range(32)))
    assert len(captured()) == len(set(captured())) == 32 * 6
    assert doctor()["search index"]["status"] == "pass"
    eventually(lambda: not any(map(is_ours, psutil.process_iter())))
