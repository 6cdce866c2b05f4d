"""Sign-in against a real OpenID provider, a real Secret Service and the Go original."""

import contextlib
import html
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from kemory.auth import account, environments
from tests.auth.conftest import issuer, saved  # noqa: F401
from tests.conftest import KEMORY
from tests.real.programs import system, tool
from tests.remote.mock_server import Reply
from tests.remote.mock_vault import API_KEY, EMAIL, MockVault

PIPED = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
BUS = "DBUS_SESSION_BUS_ADDRESS"


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, start_new_session=True, **PIPED) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def first_url(lines):
    return next(found[0] for line in lines if (found := re.search(r"http://127\S+", line)))


@pytest.fixture
def provider(loopback_only, kemory, monkeypatch):
    library = tool("npm/node_modules/oidc-provider/lib/index.js")
    script = Path(__file__).with_name("issuer.mjs")
    with running(system("node"), script, library) as node:
        url = first_url(node.stdout)

        class Vault(MockVault):
            def _authenticate(self, request):
                token = {"Authorization": request.headers.get("Authorization", "")}
                if not httpx.get(f"{url}/me", headers=token, verify=False, timeout=60).is_success:
                    raise Reply(401, {"detail": "Invalid token"})

        with Vault() as vault:
            kemory("envs", "add", "team", vault.url, "--issuer", url)
            monkeypatch.setenv("KEMORY_ENV", "team")
            yield url


def confirm(url, login="ada"):
    """Submit each page's form, as a person would."""
    with httpx.Client(follow_redirects=True) as browser:
        page = browser.get(url)
        while action := re.search(r'<form[^>]* action="([^"]+)"', page.text):
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
            form = hidden | {"login": login, "password": "any"}
            page = browser.post(page.url.join(html.unescape(action[1])), data=form)
            page.raise_for_status()


def test_device_flow_rotation_and_revocation(provider, kemory, home):
    with running(KEMORY, "login") as login:
        confirm(first_url(login.stderr))
        assert login.wait(60) == 0, login.stderr.read()
    first = saved(home, expires_at=0)
    with ThreadPoolExecutor(16) as pool:
        people = list(pool.map(lambda _: kemory.json("whoami")["email"], range(16)))
    assert people == [EMAIL] * 16
    assert saved(home)["refresh_token"] != first["refresh_token"]
    saved(home, access_token="refused")
    kemory("whoami")

    copy = (home / ".kemory" / "credentials-team").read_bytes()
    assert kemory.json("logout")["revoked"]
    (home / ".kemory" / "credentials-team").write_bytes(copy)
    saved(home, expires_at=0)
    assert "has ended" in kemory("whoami", status=3).stderr


def test_ctrl_c_saves_nothing(provider, home):
    with running(KEMORY, "login") as login:
        first_url(login.stderr)
        login.send_signal(signal.SIGINT)
        assert login.wait(60) == 130
        assert "Traceback" not in login.stderr.read()
    assert not (home / ".kemory" / "credentials-team").exists()


@pytest.fixture
def desktop(loopback_only, monkeypatch):
    """The variables of a session with an unlocked keyring. Other commands get none of them."""
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    script = f"""printf secret | gnome-keyring-daemon --foreground --unlock --components=secrets &
        until dbus-send --session --print-reply --dest=org.freedesktop.DBus / \
            org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets >/dev/null 2>&1
        do kill -0 $! || exit; sleep 0.1; done; echo "${BUS}"; wait"""
    session = (system("env"), f"PATH={os.defpath}", system("dbus-run-session"), "sh", "-c", script)
    with running(*session) as process:
        yield {BUS: next(line for line in process.stdout if line.startswith("unix:")).strip()}


def original(*arguments):
    command = [tool("original/bin/kemory"), *arguments]
    return subprocess.run(command, timeout=60, stdin=subprocess.DEVNULL, **PIPED).returncode


def test_the_keyring_guards_the_secret(desktop, issuer, kemory, home):  # noqa: F811
    kemory("login", env=desktop)
    assert "refresh-1" not in str(saved(home, expires_at=0))
    kemory("whoami")  # With a bare environment, as under Codex.
    sealed = saved(home)
    assert issuer.issued == 2 and "refresh-2" not in str(sealed)
    assert original("whoami") == original("use", "Acme") == 3
    assert saved(home) == sealed

    kemory("login", "--local", env=desktop | {"KEMORY_API_KEY": API_KEY})
    assert API_KEY not in str(saved(home))
    assert kemory.json("whoami")["email"] == EMAIL

    lock = [system("dbus-send"), "--session", "--print-reply", "--dest=org.freedesktop.secrets"]
    lock += ["/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock"]
    lock += ["array:objpath:/org/freedesktop/secrets/collection/login"]
    subprocess.run(lock, env=desktop, check=True, **PIPED)
    assert "locked" in kemory("whoami", status=9).stderr


def test_a_file_of_the_original_keeps_its_form(desktop, issuer, kemory, home):  # noqa: F811
    assert original("login", "--no-browser") == 0
    theirs, person = saved(home, expires_at=0), account.current(environments.choose()).id
    kemory("whoami", env=desktop)
    ours = saved(home, expires_at=0)
    assert ours.keys() == theirs.keys() and ours["refresh_token"] == "refresh-2"
    assert original("whoami") == 0 and issuer.issued == 3
    kemory("login", env=desktop)
    assert original("whoami") == 0
    assert account.current(environments.choose()).id == person
