import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from kemory.auth import profiles
from tests.remote.mock_vault import MockVault


class Keycloak(ThreadingHTTPServer):
    """An issuer with no discovery document and single-use refresh tokens. It approves at once."""

    def __init__(self, vault):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/realms/test"
        self.vault = vault
        self.person = "ada"
        self.issued = 0
        self.replies = []  # (status, body) for the next token requests.
        self.revoked = []

    def answer(self, step, form):
        if step == "auth/device":
            page = {"verification_uri": f"{self.url}/device", "interval": 1}
            return 200, page | {"device_code": "device", "user_code": "ABCD-EFGH"}
        if step == "revoke":
            self.revoked.append(form["token"])
            return 200, {}
        if step != "token":
            return 404, {}
        if self.replies:
            return self.replies.pop(0)
        if "refresh_token" in form and form["refresh_token"] != f"refresh-{self.issued}":
            return 400, {"error": "invalid_grant"}
        self.issued += 1
        claims = json.dumps({"sub": self.person, "jti": self.issued}).encode()
        token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.signature"
        self.vault.tokens.add(token)
        return 200, {"access_token": token, "refresh_token": f"refresh-{self.issued}"}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
        status, body = self.server.answer(self.path.partition("/openid-connect/")[2], form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = serve

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer(monkeypatch):
    """The issuer of the environment `team`, whose vault is `issuer.vault`."""
    with MockVault() as vault, Keycloak(vault) as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.01], daemon=True).start()
        profiles.add("team", vault.url, issuer.url)
        monkeypatch.setenv("KEMORY_ENV", "team")
        yield issuer
        issuer.shutdown()


@pytest.fixture
def file_keyring(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.FileKeyring")


def saved(home, **changes):
    """The credentials of `team`, after making these changes."""
    path = home / ".kemory" / "credentials-team"
    fields = json.loads(path.read_text()) | changes
    if changes:
        path.write_text(json.dumps(fields))
    return fields
