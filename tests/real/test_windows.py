"""The wheel under Windows Python, for a user with a space, an accent and a quote in their name."""

import contextlib
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kemory.auth import environments
from kemory.connect.commands import Invocation, hook_call
from tests.conftest import KEMORY as LINUX_KEMORY
from tests.conftest import eventually
from tests.real.programs import POWERSHELL_SETTINGS, tool
from tests.real.wine import KEMORY, PROFILE, PYTHON, WINE, Windows
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import API_KEY, MockVault

TEXT = "naïve Łódź 東京 🚀"  # Code page 1252 has only the first word.
CURSOR_CONFIG = f'\ufeff{{\r\n  // {TEXT}\r\n  "mcpServers": {{}}\r\n}}\r\n'.encode()
# Waits for a hook's pipes to close. They must be Windows pipes: Wine leaks Linux ones to children.
CLIENT = """
import subprocess, sys
done = subprocess.run(sys.argv[2:], input=sys.argv[1].encode(), capture_output=True, timeout=20)
print(done.returncode, flush=True)
"""
CREATE_NO_WINDOW = 0x08000000
NOTE_CREATION_FLAGS = """
import _winapi, os
def noting(*arguments, create=_winapi.CreateProcess):
    with open(os.path.join(os.path.dirname(__file__), "flags"), "a", encoding="utf-8") as file:
        print(arguments[5], arguments[1], file=file)
    return create(*arguments)
_winapi.CreateProcess = noting
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine")
    yield folder
    shutil.rmtree(folder)  # It is most of a gigabyte.


@pytest.fixture
def windows(prefix, install_packages):
    windows = Windows(prefix)
    for state in [*windows.home.glob(".*"), *windows.home.glob("AppData/*/*")]:
        shutil.rmtree(state) if state.is_dir() else state.unlink()
    with windows.running():
        if not (prefix / "bin").exists():
            windows.install(install_packages)
        yield windows


@pytest.fixture
def cursor_config(windows):
    path = windows.home / ".cursor" / "mcp.json"
    path.parent.mkdir()
    path.write_bytes(CURSOR_CONFIG)
    return path


def read(windows, name):
    return json.loads((windows.home / name).read_bytes())


def finished_turn(windows, session, prompt):
    """What Claude Code or Cursor would give a hook after this prompt."""
    row = {"type": "user", "role": "user", "message": {"role": "user", "content": prompt}}
    transcript = windows.home / f".{session}.jsonl"
    transcript.write_bytes(json.dumps(row, ensure_ascii=False).encode() + b"\r\n")
    payload = {"session_id": session, "cwd": PROFILE, "hook_event_name": "Stop"}
    payload["transcript_path"] = rf"{PROFILE}\{transcript.name}"
    return json.dumps(payload, ensure_ascii=False)


def call_tool(windows, argv, name, **arguments):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
    ]
    lines = [json.dumps({"jsonrpc": "2.0"} | message, ensure_ascii=False) for message in messages]
    replies = map(json.loads, windows.run(*argv, stdin="\r\n".join([*lines, ""])).splitlines())
    [result] = [reply["result"] for reply in replies if reply.get("id") == 2]
    assert not result.get("isError"), result
    return result["content"][0]["text"]


def test_connect_hooks_bridge_and_disconnect(windows, cursor_config):
    windows.kemory("connect", "--host", "claude-code,cursor")
    claude = read(windows, ".claude/settings.json")["hooks"]
    cursor = read(windows, ".cursor/hooks.json")["hooks"]
    entry = read(windows, ".claude.json")["mcpServers"]["kemory"]
    assert entry["command"] == KEMORY

    turn = finished_turn(windows, "one", f"Claude was told {TEXT}")
    assert windows.shell("sh", claude["Stop"][0]["hooks"][0]["command"], turn) == ""
    turn = "\ufeff\ufeff" + finished_turn(windows, "two", f"Cursor was told {TEXT}")
    windows.shell("powershell", cursor["stop"][0]["command"], turn)
    server = [entry["command"], *entry["args"]]
    call_tool(windows, server, "kemory_store_memory", content=f"The zeppelin is called {TEXT}")
    assert TEXT in call_tool(windows, server, "kemory_recall_memory", query="zeppelin")

    for shell, line, marks in [
        ("sh", claude["SessionStart"][0]["hooks"][0]["command"], ""),
        ("powershell", cursor["sessionStart"][0]["command"], "\ufeff\ufeff"),
    ]:
        payload = json.dumps({"session_id": shell, "cwd": PROFILE}, ensure_ascii=False)
        reply = windows.shell(shell, line, marks + payload)
        assert reply.isascii()  # PowerShell 5 decodes a program's output by the code page.
        for start in ("Claude was told", "Cursor was told", "The zeppelin is called"):
            assert f"{start} {TEXT}" in json.dumps(json.loads(reply), ensure_ascii=False)

    written = cursor_config.read_bytes(), read(windows, ".cursor/hooks.json")
    windows.kemory("connect", "--host", "claude-code,cursor")
    assert (cursor_config.read_bytes(), read(windows, ".cursor/hooks.json")) == written
    windows.kemory("disconnect", "--host", "claude-code,cursor")
    assert cursor_config.read_bytes() == CURSOR_CONFIG
    for name in (".claude.json", ".claude/settings.json", ".cursor/hooks.json"):
        assert not (windows.home / name).exists()


def test_commands_speak_utf8_whatever_the_code_page(windows, cursor_config):
    code_page = windows.run(PYTHON, "-c", "import sys; print(sys.stdout.encoding)")
    assert code_page.strip() == "cp1252"
    facts = [f"An argument says {TEXT}", f"A pipe brought {TEXT}"]
    windows.kemory("remember", facts[0])
    windows.kemory("remember", stdin=f"\ufeff{facts[1]}\r\n")

    assert [memory["content"] for memory in windows.json("export")] == facts
    assert facts[0] in windows.kemory("recall", "Łódź")
    assert facts[1] in [memory["content"] for memory in json.loads(windows.kemory("export"))]
    assert TEXT in windows.kemory("mcp", "install", "--name", TEXT, "--dry-run")
    assert TEXT.lower() in windows.kemory("connect", "--host", TEXT, status=2)
    assert "connect" in windows.kemory("--help")


def test_a_detached_child_delivers_to_a_remote_vault_and_opens_no_window(windows):
    with MockVault() as vault:
        sign_in(windows.home, vault)
        spy = windows.home / ".spy"
        spy.mkdir()
        (spy / "sitecustomize.py").write_text(NOTE_CREATION_FLAGS)
        windows.env["PYTHONPATH"] = rf"{PROFILE}\.spy"
        turn = finished_turn(windows, "one", f"Send {TEXT}")
        with vault._lock:  # While it is held, the vault answers nothing.
            client = windows.start(
                WINE, PYTHON, "-I", "-c", CLIENT, turn, KEMORY, "hook", "capture"
            )
            assert client.stdout.readline().strip() == b"0"
            assert (spy / "flags").exists() and vault.contents() == []
        windows.finish(client)
        eventually(lambda: any(f"Send {TEXT}" in content for content in vault.contents()))

        server = [KEMORY, "mcp", "serve"]
        call_tool(windows, server, "kemory_store_memory", namespace="user:notes", content=TEXT)
        assert TEXT in vault.contents()
        windows.kemory("hook", "session-start", stdin='{"session_id": "two"}')
    started = [line.split(" ", 1) for line in (spy / "flags").read_text().splitlines()]
    # Python's own `platform` module runs `ver`, in a shell whose window it hides.
    ours = [(flags, line) for flags, line in started if not line.endswith('/c "ver"')]
    assert ours and all(int(flags) & CREATE_NO_WINDOW for flags, _ in ours), ours


def test_a_key_is_sealed_with_the_windows_credential_store(windows):
    with MockVault(community=True) as vault:
        env = {"KEMORY_API_KEY": API_KEY, "KEMORY_URL": vault.url}
        windows.kemory("--env", "local", "login", "--local", env=env)
        [saved] = windows.home.glob(".kemory/credentials-*")
        assert API_KEY not in saved.read_text()
        windows.kemory("remember", TEXT)
        assert vault.contents() == [TEXT]


@contextlib.contextmanager
def held_open(windows, path):
    script = "import sys; file = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    holder = windows.start(WINE, PYTHON, "-c", script, str(path.relative_to(windows.home)))
    holder.stdout.readline()
    try:
        yield
    finally:
        windows.finish(holder)


def test_a_file_that_another_program_has_open(windows, cursor_config):
    connect = ["connect", "--host", "cursor"]
    with held_open(windows, cursor_config):
        refusal = windows.kemory(*connect, status=1)
        assert "mcp.json" in refusal and "has it open" in refusal
        assert cursor_config.read_bytes() == CURSOR_CONFIG
        assert not list(cursor_config.parent.glob(".mcp.json*"))

        patient = windows.start(WINE, KEMORY, *connect)
        eventually(lambda: list(cursor_config.parent.glob(".mcp.json*")))
    windows.finish(patient)
    assert b"kemory.exe" in cursor_config.read_bytes()


def test_parallel_writers_lose_nothing(windows):
    names = [f"vault{number}" for number in range(8)]
    config = rf"{PROFILE}\.client.json"

    def write(name):
        windows.kemory("hook", "capture", stdin=finished_turn(windows, name, f"Prompt for {name}"))
        windows.kemory("mcp", "install", "--config", config, "--name", name)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(write, names))
    assert sorted(read(windows, ".client.json")["mcpServers"]) == names
    captured = sorted(memory["content"] for memory in windows.json("export"))
    assert captured == [f"- Prompt for {name}" for name in names]


@pytest.mark.parametrize("folder", ["Zoë O'Brien", "it’s ‘$HOME’ `n & (x86); #1 @{a} [b] 100%"])
def test_powershell_lines_keep_awkward_paths_and_always_succeed(folder, home, chat, monkeypatch):
    program = home / folder / "kemory"
    program.parent.mkdir()
    program.symlink_to(LINUX_KEMORY)
    monkeypatch.setenv("KEMORY_HOME", str(program.parent / "state"))
    monkeypatch.setenv("KEMORY_HOOK_TIMEOUT", "60")
    line = Invocation(str(program), environments.choose("embedded")).hook("powershell", "capture")
    session = chat().say(f"Remember {TEXT}")

    def run():
        env = os.environ | POWERSHELL_SETTINGS
        del env["KEMORY_HOME"]
        payload = json.dumps(session.payload(hook_event_name="Stop"), default=str).encode()
        command = [tool("powershell/powershell/pwsh"), "-NoProfile", "-Command", line]
        done = subprocess.run(command, input=payload, env=env, capture_output=True, timeout=60)
        return done.returncode, done.stdout

    assert run() == (0, b"")
    assert [memory["content"] for memory in session.kemory.json("export")] == [f"- Remember {TEXT}"]
    assert hook_call(line)
    program.unlink()
    assert run() == (0, b"")
