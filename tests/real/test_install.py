"""Installed as users install it, kemory outlives uv's cache, and the clients outlive kemory."""

import shutil
import subprocess

import pytest
from uv import find_uv_bin

from tests.real import codex
from tests.real.clients import CLIENTS
from tests.real.model import Mcp, Shell
from tests.real.programs import ROOT, THIS_PYTHON, system

NOTE = "Releases are cut on Thursdays"
UV = find_uv_bin()


@pytest.fixture
def clone(tmp_path, machine):
    """The working tree as a repository of its own, uncommitted changes included."""
    git, clone = system("git"), tmp_path / "clone"
    listing = [git, "-c", "safe.directory=*", "ls-files", "-coz", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        machine.run(git, "-C", clone, *command)
    return clone


@pytest.fixture
def uv_settings(tmp_path, clone, install_packages):
    """Variables for an offline uv whose cache has our dependencies. Also builds the wheel."""
    env = THIS_PYTHON | {"UV_CACHE_DIR": str(tmp_path / "uv-cache")}
    install_packages(UV, "build", "--quiet", "--wheel", clone, env=env)
    download = [UV, "pip", "install", "--quiet", "--target", tmp_path / "unused", clone]
    for pins in ([], ["--constraints", clone / "constraints.txt"]):
        install_packages(*download, "--reinstall-package", "kemory", "--exact", *pins, env=env)
    return env | {"UV_OFFLINE": "1"}


def assert_connected(machine, hosts):
    machine.kemory("remember", NOTE)
    for host in hosts:
        fact = f"The {host} zeppelin docks at pier nine"
        store = Mcp("kemory", "kemory_store_memory", {"content": fact})
        assert NOTE in machine.ask(host, f"Greetings from {host}", [store]).turns[0].text, host
        assert f"Greetings from {host}" in machine.captured()
        assert fact in [item["content"] for item in machine.kemory("recall", fact)["items"]]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_uvx_leaves_entries_that_outlive_its_cache(machine, clone, uv_settings, source):
    [wheel] = clone.glob("dist/*.whl")
    origin = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    connect = ["kemory", "connect", "--host", ",".join(CLIENTS)]

    machine.run(UV, "tool", "run", "--from", origin, *connect, env=uv_settings)

    shutil.rmtree(uv_settings["UV_CACHE_DIR"])
    shutil.rmtree(clone)
    machine.command = machine.home / ".local" / "bin" / "kemory"
    codex.approve_hooks(machine)
    assert_connected(machine, CLIENTS)


def test_make_install_connects_and_clients_work_once_kemory_is_deleted(machine, clone, uv_settings):
    install = ["install", f"UV={UV}", f"HOSTS={','.join(CLIENTS)}"]
    machine.run(system("make"), "-C", clone, *install, env=uv_settings)
    shutil.rmtree(clone)
    machine.command = machine.home / ".local" / "bin" / "kemory"
    codex.approve_hooks(machine)
    assert_connected(machine, ["codex", "claude-code"])

    machine.run(UV, "tool", "uninstall", "kemory", env=uv_settings)
    assert not machine.command.exists()
    for deleted in ("the program", "its state too"):
        for host in CLIENTS:
            run = machine.ask(host, "Do a sum", [Shell("echo sum$((6*7))")])
            assert "sum42" in run.turns[-1].text, (deleted, host)
            assert NOTE not in run.turns[-1].text
        shutil.rmtree(machine.home / ".kemory", ignore_errors=True)
