"""Many processes on one board."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.bridge.client import Bridge
from tests.conftest import eventually
from tests.server.conftest import database_url  # noqa: F401
from tests.server.running import Server
from tests.team.conftest import member, sign_up  # noqa: F401

WORKER = """
import sys
from kemory.auth import environments
from kemory.toolsets.team import tools
from kemory.vault import open_vault

vault = open_vault(environments.choose(None))
print(flush=True)
input()
while task := tools.work(vault, "claim", me=sys.argv[1])["task"]:
    print(task["id"])
"""


@pytest.fixture
def server(tmp_path, database_url):  # noqa: F811
    with Server(tmp_path / "server", database_url, "--rate", 0) as running:
        yield running


def claim_side_by_side(member):  # noqa: F811
    poster, boss = member("poster"), member("boss")
    posted = [id for _ in range(10) for id in poster.post(*["job"] * 100)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", WORKER, f"w{n}"], **pipes))
            for n in range(16)
        ]
        for worker in workers:
            worker.stdout.readline()
        for worker in workers:
            print(file=worker.stdin, flush=True)
        claimed = [worker.stdout.read().split() for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * 16
    assert sorted(id for ids in claimed for id in ids) == sorted(posted)
    assert sum(map(bool, claimed)) > 1

    [last] = boss.post("orphan")
    with Bridge(env={"KEMORY_TOOLSETS": "team"}) as doomed:
        assert doomed.data("work_on_task", action="claim", lease_seconds=2)["task"]["id"] == last
        doomed.process.kill()
    back = eventually(lambda: boss.work("claim"))
    assert (back["id"], back["claims"]) == (last, 2)


def test_each_task_is_claimed_once_on_the_embedded_vault(member):  # noqa: F811
    claim_side_by_side(member)


def test_each_task_is_claimed_once_on_a_server(sign_up, member):  # noqa: F811
    sign_up()
    claim_side_by_side(member)
