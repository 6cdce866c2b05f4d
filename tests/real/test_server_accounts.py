"""Our server's accounts, with a real OpenID provider and with the Go original."""

import os
import re
import subprocess
from pathlib import Path

from tests.auth.conftest import saved
from tests.conftest import KEMORY
from tests.real.programs import system, tool
from tests.real.test_sign_in import PIPED, confirm, first_url, running
from tests.server.running import Server

AUDIENCE = "https://vault.example"


def provider(*audience):
    library = tool("npm/node_modules/oidc-provider/lib/index.js")
    return running(system("node"), Path(__file__).with_name("issuer.mjs"), library, *audience)


def log_in(email):
    with running(KEMORY, "login", "--env", "team") as login:
        confirm(first_url(login.stderr), email)
        return login.wait(60), login.stderr.read()


def test_a_colleague_types_two_commands(kemory, home, tmp_path):
    with provider(AUDIENCE) as node:
        options = ["--issuer", first_url(node.stdout), "--email-domain", "Acme.example"]
        with Server(tmp_path / "server", None, *options) as server:
            kemory("envs", "add", "team", server.url)
            status, said = log_in("eve@elsewhere.example")
            assert status == 3 and "has no account here" in said
            status, said = log_in("ada@acme.example")
            assert status == 0 and "as ada@acme.example" in said

            kemory("remember", "Deploys stop on Fridays")
            first = saved(home, expires_at=0)
            assert "Deploys stop on Fridays" in kemory("recall", "deploys").stdout
            assert saved(home)["access_token"] != first["access_token"]
            key = kemory.json("keys", "create", "--name", "ci")["api_key"]
            assert server.client(key).get("/api/v1/me").json()["email"] == "ada@acme.example"

            server.admin("add-user", "ada@acme.example", "--org", "Other")
            assert kemory.json("use", "Other")["org_name"] == "Other"
            assert kemory.json("export") == []

            server.admin("remove-user", "ada@acme.example")
            assert "removed" in kemory("whoami", status=3).stderr
            assert first["access_token"] not in server.log


def test_opaque_tokens_are_refused_with_the_remedy(kemory, tmp_path):
    with provider() as node:
        options = ["--issuer", first_url(node.stdout), "--email-domain", "*"]
        with Server(tmp_path / "server", None, *options) as server:
            kemory("envs", "add", "team", server.url)
            status, said = log_in("ada@acme.example")
            assert status == 3 and "as JWTs" in said


def test_the_originals_account_commands(tmp_path):
    def original(*arguments, status=0, **env):
        command = [tool("original/bin/kemory"), *arguments]
        env = os.environ | env
        done = subprocess.run(command, env=env, timeout=60, stdin=subprocess.DEVNULL, **PIPED)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    with Server(tmp_path / "server") as server:
        key = server.add_user("ada@acme.example", "Acme")
        original("login", "--local", KEMORY_URL=server.url, KEMORY_API_KEY=key)
        assert "ada@acme.example" in original("whoami")
        assert "Acme" in original("orgs")
        original("use", "Acme")
        original("telemetry", "on")
        assert server.client(key).get("/api/v1/user/telemetry-preference").json()["opted_in"]

        first = re.search(r"kemory_[\w-]{43}", original("keys", "create", "--name", "ci"))[0]
        made = server.client(first).get("/api/v1/agents").json()[1]["agent_id"]
        assert made in original("keys", "list")
        second = re.search(r"kemory_[\w-]{43}", original("keys", "rotate", made))[0]
        original("keys", "approve", made)
        assert [server.client(one).get("/api/v1/me").status_code for one in (first, second)] == [
            401,
            200,
        ]
        original("keys", "revoke", made, "--yes")
        original("keys", "delete", made)
        assert made not in original("keys", "list")
