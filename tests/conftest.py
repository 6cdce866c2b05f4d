import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

from tests.chat import Chat

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

FIXTURES = Path(__file__).parent / "fixtures"
KEMORY = Path(sys.executable).with_name("kemory.exe" if os.name == "nt" else "kemory")
REAL_ENVIRONMENT = dict(os.environ)  # For the few tests that install packages.
KEPT_VARIABLES = ("PYTEST_", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch HOME and a bare environment, so that no test reaches real files or keyrings."""
    home = tmp_path / "home"
    home.mkdir()
    for name in list(os.environ):
        if not name.upper().startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "USERPROFILE": home,
        "APPDATA": home / "AppData" / "Roaming",
        "LOCALAPPDATA": home / "AppData" / "Local",
        "PATH": tmp_path / "bin",  # Empty, so that no client on this machine is found.
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "KEMORY_EMBEDDING_MODEL": "none",  # Or `connect` would download one.
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }.items():
        monkeypatch.setenv(name, str(value))
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(home)
    return home


def eventually(condition, seconds=30):
    """Wait for background work, and return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)
    return value


class Kemory:
    """The installed command, run as a user or a client would run it."""

    def __call__(self, *arguments, stdin="", cwd=None, env=None, status=0):
        """Run it and check its exit status, unless `status` is None."""
        done = subprocess.run(
            [KEMORY, *map(str, arguments)],
            input=stdin,
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments, **how):
        return json.loads(self("--output", "json", *arguments, **how).stdout)

    def hook(self, name, payload, *arguments, agent="claude-code", env=None, **how):
        """A hook's stdout. Its deadline is long, because test machines are busy."""
        env = {"KEMORY_HOOK_TIMEOUT": "60"} | (env or {})
        stdin = json.dumps(payload, default=str)
        return self("hook", name, "--agent", agent, *arguments, stdin=stdin, env=env, **how).stdout


@pytest.fixture
def kemory():
    return Kemory()


@pytest.fixture(scope="session")
def postgres():
    """Shared, so a test that stops PostgreSQL starts its own."""
    from tests.real.postgres import Postgres

    with Postgres() as running:
        yield running


@pytest.fixture
def provider(monkeypatch):
    """Running, and set as the user's model."""
    from tests.models.provider import Provider

    with Provider() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def make_repo(home):
    def make(path, remote=None):
        root = home / path
        (root / ".git").mkdir(parents=True)
        (root / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        config = f'[remote "origin"]\n\turl = {remote}\n' if remote else "[core]\n"
        (root / ".git" / "config").write_text(config)
        return root

    return make


@pytest.fixture
def chat(kemory, tmp_path, home):
    return lambda cwd=home, arguments=(): Chat(kemory, tmp_path, cwd, arguments)


@pytest.fixture
def captured(kemory):
    """The text of every stored memory, oldest first."""
    return lambda: [memory["content"] for memory in kemory.json("export")]
