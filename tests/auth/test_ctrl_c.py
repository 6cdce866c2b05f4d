import os
import subprocess
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.auth.conftest import saved
from tests.conftest import KEMORY, eventually

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Needs a pty.")


def interrupt(command, when):
    """The exit status and the screen, after Ctrl-C once `when(screen)` is true."""
    import termios

    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    modes, screen = termios.tcgetattr(ours), bytearray()
    process = subprocess.Popen(
        [KEMORY, *command.split()],
        preexec_fn=lambda: os.login_tty(theirs),
    )

    def shown():
        with suppress(OSError):
            screen.extend(os.read(ours, 65536))
        return screen.decode(errors="replace")

    try:
        eventually(lambda: when(shown()), 60)
        eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        os.write(ours, b"\x03")
        eventually(lambda: shown() and process.poll() is not None)
        assert "Traceback" not in shown(), shown()
        assert termios.tcgetattr(ours) == modes  # A hidden prompt turns the echo off.
        return process.returncode, shown()
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("command", "question"),
    [
        (f"keys revoke {uuid.UUID(int=1)}", "[y/N]"),
        ("login --local", "(hidden)"),
        ("login", "Waiting for you"),
        ("login", "Unlock the keyring"),
    ],
)
def test_ctrl_c_at_a_prompt_changes_nothing(command, question, kemory, issuer, file_keyring, home):
    kemory("login")
    before = saved(home)
    (home / "keyring-locked").touch()
    if question == "Waiting for you":
        issuer.replies = [(400, {"error": "authorization_pending"})] * 100
    status, _ = interrupt(command, lambda screen: question in screen)
    assert (status, saved(home), issuer.revoked) == (130, before, [])
    assert not issuer.vault.sent("/revoke")


def test_an_interrupted_logout_can_be_run_again(kemory, issuer, file_keyring, home):
    kemory("login")
    (home / "keyring-locked").touch()
    assert interrupt("logout", lambda screen: "Unlock the keyring" in screen)[0] == 130
    (home / "keyring-locked").unlink()
    kemory("logout")
    assert issuer.revoked == ["refresh-1"]


def test_ctrl_c_after_the_browser_only_skips_the_check(kemory, issuer, monkeypatch):
    issuer.vault.fail("/me", stall=60)
    status, screen = interrupt("login", lambda screen: issuer.vault.sent("/me"))
    assert status == 0 and "sign-in is saved" in screen
    monkeypatch.delenv("KEMORY_ENV")
    assert kemory.json("whoami")["email"]
