from contextlib import ExitStack

import pytest

from tests.audit.conftest import PASSWORD, TOKEN, holding
from tests.real.postgres import Postgres
from tests.server.running import Server

AUDIT = ("audit", "--only", "vault")


@pytest.fixture(params=["sqlite", "postgres"])
def server(request, tmp_path):
    with ExitStack() as stack:
        url = request.param == "postgres" and stack.enter_context(Postgres()).new_database()
        yield stack.enter_context(Server(tmp_path / "server", url or None))


def test_a_server_redacts_only_what_the_caller_may_erase(kemory, server):
    mine, theirs = (server.add_user(f"{name}@example.com", "acme") for name in ("ann", "bob"))

    def store(key, **draft):
        answer = server.client(key).post("/api/v1/memories", json=draft | {"redact": False})
        return answer.raise_for_status().json()["memory_id"]

    edited = store(theirs, content=f"Use {TOKEN}")
    server.client(theirs).put(f"/api/v1/memories/{edited}", json={"content": "Use it"})
    shared = store(mine, content=f"password={PASSWORD}", visibility="org-public")
    store(mine, content=f"Private password={PASSWORD}")
    env = {"KEMORY_URL": server.url, "KEMORY_API_KEY": theirs}

    report = kemory.json(*AUDIT, "--fix", "--yes", env=env, status=1)
    assert report["redacted"] == 1
    assert [one["path"] for one in report["secrets"]] == [shared]
    assert not holding(server.home, TOKEN)
