"""A full disk, and a HOME that is read-only or missing."""

import os
import subprocess

import pytest

from tests.bridge.client import Bridge
from tests.conftest import KEMORY

resource = pytest.importorskip("resource")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Linux only")
def test_a_full_disk_can_be_read_and_a_bridge_goes_on_once_there_is_room(kemory):
    kemory("remember", "Uses tabs.")
    with Bridge() as bridge:
        bridge.tools()
        _, most = resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (0, most))
        assert "Uses tabs." in str(bridge.data("recall_memory", query="tabs"))
        assert "Free some space" in str(bridge.call("store_memory", content="Deploys."))
        resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (most, most))
        bridge.data("store_memory", content="Deploys.")


def test_a_missing_home_is_made(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "not/there"))
    cli("remember", "Uses tabs.")
    assert (tmp_path / "not/there/.kemory/vault.db").exists()


@pytest.mark.real
@pytest.mark.parametrize(
    ("fault", "advice"),
    [("cat /dev/zero > full", "Free some space"), ('mount -o remount,ro "$HOME"', "writable")],
)
def test_a_small_disk_of_its_own(fault, advice):
    env = os.environ | {"PATH": "/usr/bin:/bin"}
    if subprocess.run("unshare -m true", shell=True, env=env).returncode:
        pytest.skip("needs a mount namespace")
    script = f"""mount -t tmpfs -o size=1m none "$HOME" && cd "$HOME" || exit
        "$0" remember "Uses tabs." 2>/dev/null; {fault} 2>/dev/null
        "$0" remember Deploys.; "$0" config set prompt-recall off
        "$0" recall tabs; echo '{{}}' | KEMORY_HOOK_TIMEOUT=60 "$0" hook session-start"""
    command = ["unshare", "-m", "sh", "-c", script, KEMORY]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.stderr.count(advice), done.stdout.count("Uses tabs.")) == (2, 2), done
