import subprocess
import sys

import pytest

from tests.auth.conftest import saved
from tests.remote.mock_vault import API_KEY, EMAIL

pytestmark = pytest.mark.usefixtures("file_keyring")

# Two threads that enter a package by different modules can end in Python's _DeadlockError.
IMPORTING_THREADS = """
import sys, threading
from kemory.auth import os_keyring
threads = set()
def note(event, arguments):
    if event == "import" and arguments[0] in ("keyring", "keyring.core", "keyring.errors"):
        threads.add(threading.get_ident())
sys.addaudithook(note)
os_keyring.key()
print(len(threads))
"""
# A bridge outlives the start of a keyring. No backend but ours may be found.
A_LATE_KEYRING = """
import pytest, keyring.backend
from kemory.auth import os_keyring
from file_keyring import FileKeyring
started = []
keyring.backend.KeyringBackend.get_viable_backends = lambda: started
pytest.raises(os_keyring.NoKeyring, os_keyring.key)
started.append(FileKeyring)
print(os_keyring.key())
"""


@pytest.fixture
def login(kemory, issuer):
    return lambda: kemory("login", "--local", env={"KEMORY_API_KEY": API_KEY}).stderr


def test_one_thread_imports_the_keyring_package():
    assert subprocess.check_output([sys.executable, "-c", IMPORTING_THREADS], text=True) == "1\n"


def test_a_keyring_that_starts_late_is_found(login, home, monkeypatch):
    login()
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    found = subprocess.check_output([sys.executable, "-c", A_LATE_KEYRING], text=True)
    assert found.strip() == (home / "keyring").read_text()


def test_a_failing_keyring_is_quoted(login, kemory, home):
    login()
    (home / "keyring-error").write_text("The logon session does not exist.")
    assert "logon session does not exist" in kemory("whoami", status=9).stderr
    said = login()
    assert "Not encrypted" in said and "logon session does not exist" in said


def test_login_replaces_an_item_that_is_no_key(login, kemory, home):
    login()
    (home / "keyring").write_text("edited by hand")
    assert "kemory login" in kemory("whoami", status=3).stderr
    login()
    assert API_KEY not in str(saved(home))
    assert kemory.json("whoami")["email"] == EMAIL


def test_the_key_is_used_though_its_bus_cannot_be_noted(login, kemory, home):
    login()
    (home / ".kemory" / "keyring.json").symlink_to(home / "gone" / "keyring.json")
    bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/bus"}
    assert kemory.json("whoami", env=bus)["email"] == EMAIL
