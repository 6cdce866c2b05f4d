"""The code index under real git, real processes and the real model."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.code.conftest import write
from tests.conftest import KEMORY, eventually
from tests.real.programs import tool

pytestmark = pytest.mark.real
GIT = shutil.which("git")


@pytest.fixture
def root(home, monkeypatch):
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")
    return home / "shop"


def test_a_branch_switch_is_seen_and_the_repository_runs_nothing(root, home, kemory):
    def git(*arguments):
        subprocess.run([GIT, "-c", "user.name=a", "-c", "user.email=a@b", *arguments], check=True)

    git("init", "-b", "one")
    for branch in ("one", "two"):
        git("checkout", "-B", branch)
        write(root, {"a.py": f"def on_{branch}(): pass\n"})
        git("add", ".")
        git("commit", "-m", branch)
    for branch in ("one", "two", "one"):
        git("checkout", branch)
        assert kemory.json("code", "outline")["items"][0]["symbol"] == f"on_{branch}"
    git("config", "core.fsmonitor", f": > {home}/ran; :")
    kemory("code", "index", "--full", env={"PATH": GIT.removesuffix("git")})
    assert not (home / "ran").exists()


def test_parallel_searches_after_a_killed_one(root, home, kemory):
    body = "".join(f"def step_{{0}}_{n}(a):\n    return a\n" for n in range(100))
    write(root, {f"m{n}.py": body.format(n) for n in range(100)})
    with subprocess.Popen([KEMORY, "code", "index"]) as killed:
        journals = (home / ".kemory/code").glob
        eventually(lambda: any(journals("*-journal")) and next(journals("*.db")).stat().st_size)
        killed.kill()
    assert killed.returncode < 0
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: kemory.json("code", "search", f"step_{n}_7"), range(4))
    assert [answer["items"][0]["path"] for answer in answers] == [f"m{n}.py" for n in range(4)]
    assert kemory.json("code", "status")["chunks"] == 10_000


def test_meaning_joins_after_the_first_answer(root, kemory, monkeypatch):
    monkeypatch.setenv("KEMORY_EMBEDDING_MODEL", str(tool("model")))
    write(root, {"a.py": "def check_password(user): ...", "b.py": "def draw_circle(radius): ..."})
    question = ("code", "search", "verify login credentials")
    assert kemory.json(*question)["items"] == []
    eventually(lambda: kemory.json("code", "status")["embedded"] == 2, 60)
    assert kemory.json(*question)["items"][0]["symbol"] == "check_password"
    (root / "a.py").unlink()
    assert "check_password" not in json.dumps(kemory.json(*question))
