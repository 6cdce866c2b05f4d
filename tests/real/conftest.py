"""Every test in this folder is marked `real`, and has a network that holds only loopback."""

import contextlib
import ctypes
import os
import subprocess
from pathlib import Path

import pytest

from tests.conftest import REAL_ENVIRONMENT
from tests.real.clients import Machine
from tests.real.programs import THIS_PYTHON, system

CLONE_NEWNET = 0x40000000
THIS_NETWORK = "/proc/thread-self/ns/net"  # New threads and processes inherit it.
INDEX_SETTINGS = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "SSL_CERT_")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker("real")


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        reason = os.strerror(ctypes.get_errno())
        pytest.fail(f"{function}: {reason}. These tests need root, for a network namespace.")


@contextlib.contextmanager
def _returning_to_this_network():
    with open(THIS_NETWORK) as network:
        try:
            yield network
        finally:
            _libc("setns", network.fileno(), CLONE_NEWNET)


@pytest.fixture(autouse=True)
def loopback_only():
    """Gives the network that was left, for `install_packages`."""
    with _returning_to_this_network() as outside:
        _libc("unshare", CLONE_NEWNET)
        subprocess.run([system("ip"), "link", "set", "lo", "up"], check=True)
        yield outside


@pytest.fixture
def install_packages(loopback_only):
    """Runs one installer command with the machine's network and index, and a scratch HOME."""
    settings = {
        name: value
        for name, value in REAL_ENVIRONMENT.items()
        if name.startswith(INDEX_SETTINGS) or name.upper().endswith("_PROXY")
    }

    def run(*command, env=None):
        env = os.environ | {"PATH": os.defpath} | THIS_PYTHON | settings | (env or {})
        with _returning_to_this_network():
            _libc("setns", loopback_only.fileno(), CLONE_NEWNET)
            subprocess.run(command, env=env, check=True, timeout=600)

    return run


@pytest.fixture
def machine(tmp_path):
    """A user's machine with the clients installed, and a space in HOME."""
    return Machine(tmp_path / "Ada Lovelace")
