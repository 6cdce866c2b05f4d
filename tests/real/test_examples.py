"""Runs each page's examples in order, in a shell, in a small repository with a Cursor to find."""

import os
import re
import socket
import subprocess

import pytest

from tests import examples
from tests.conftest import KEMORY, eventually
from tests.real.programs import system, tool

SERVER = "http://127.0.0.1:8100"
# tests/test_docs.py checks the commands and flags of these.
NOT_OFFLINE = {
    "an installer or a container": r"^(uvx|docker) ",
    "another machine": r"https://|OWNER/",
    "a hosted account": r"^kemory (login|whoami|orgs|use \w+|logout)$",
    "a language model": r"^kemory (ask|chat|consensus|code plan|code apply)\b",
}
# What a person would answer at a terminal, or fill in.
TYPED = {
    r"^kemory( --env \w+)? connect( --env \w+| --dry-run)?$": r"\g<0> --host all",
    r"^kemory (uninstall|forget|rules verify|rules retire|import --from|.* --fix).*": (
        r"\g<0> --yes"
    ),
    r" --watch": "",
}
# What a page takes for granted, typed before the example that starts so.
GRANTED = {
    "kemory doctor --strict": ["kemory connect"],
    "kemory server teams add ": [
        "kemory server add-user bo@example.com",
        "kemory server add-user ada@example.com",
    ],
    'kemory remember "Deploys stop': ["kemory server run", "kemory envs add team " + SERVER],
    "kemory team send": ["kemory team send 'May I?' --as codex"],
}


def offline(page):
    skipped = "|".join(NOT_OFFLINE.values())
    return [line for line in examples.lines(page) if not re.search(skipped, line)]


class Reader:
    """Someone who types a page's examples."""

    def __init__(self, folder):
        self.folder, self.server, self.last_id, self.key = folder, None, "", ""
        path = [KEMORY.parent, system("git").parent, system("sh").parent]
        self.env = os.environ | {"PATH": os.pathsep.join(map(str, path))}
        self.env["GIT_ALLOW_PROTOCOL"] = "none"  # Or doctor fails when this checkout is behind.

    def type(self, line):
        if line == "kemory server run":
            self.serve()
            return ""
        for pattern, typed in TYPED.items():
            line = re.sub(pattern, typed, line)
        line = re.sub(r"\bID\b", self.last_id, line)
        done = subprocess.run(
            [system("sh"), "-c", line],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        said = done.stdout + done.stderr
        assert done.returncode == 0, f"{line}\n{said}"
        if found := re.search(r"\b[0-9a-f]{8}\b", said):
            self.last_id = found[0]
        if "add-user" in line:
            self.key = done.stdout.strip()
        return said

    def serve(self):
        self.server = subprocess.Popen([KEMORY, "server", "run"], env=self.env)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", 8100)) == 0

        eventually(listens)


@pytest.fixture
def reader(home):
    folder = home / "shop"
    (folder / "src").mkdir(parents=True)
    (folder / "src/cart.py").write_text("class Cart:\n    def total(self):\n        return 0\n")
    (folder / "notes.md").write_text("- We deploy on Fridays.\n")
    (home / ".cursor/extensions").mkdir(parents=True)
    (home / "models").mkdir()
    (home / "models/mine").symlink_to(tool("model"))
    reader = Reader(folder)
    reader.type("git init -q && git add . && git -c user.name=A -c user.email=a@b commit -qm One")
    reader.type("echo '# Changed' >> src/cart.py")
    yield reader
    if reader.server:
        reader.server.terminate()
        reader.server.wait()


@pytest.mark.parametrize("page", [*filter(offline, examples.PAGES)], ids=lambda page: page.name)
def test_the_examples_work(page, reader):
    for line in offline(page):
        for start, before in GRANTED.items():
            for step in before if line.startswith(start) else []:
                reader.type(step)
        if "--env team" in line and not reader.server:
            continue  # The page's server is on another machine.
        if "--env team" in line or "--team" in line:
            reader.env |= {"KEMORY_API_KEY": reader.key, "KEMORY_ENV": "team"}
        reader.type(line)


def test_connecting_to_a_server_says_how_to_bring_the_memories_along(reader):
    for line in ("connect", "remember Heron", "server add-user ada@example.com", "server run"):
        reader.type(f"kemory {line}")
    reader.type(f"kemory envs add team {SERVER}")
    reader.env["KEMORY_API_KEY"] = reader.key
    for line in re.findall(r"^  (kemory .*)", reader.type("kemory connect --env team"), re.M):
        reader.type(line)
    assert "Heron" in reader.type("kemory --env team ls")
