import json
from contextlib import closing

from kemory.auth.account import Account
from kemory.project import Project
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault
from kemory.vault.outbox import Outbox
from tests.audit.conftest import PASSWORD, TOKEN, holding
from tests.remote.conftest import vault  # noqa: F401
from tests.server.conftest import database_url, server  # noqa: F401

AUDIT = ("audit", "--only", "vault")


def test_fix_leaves_no_trace_on_disk(kemory, home):
    with closing(Database()) as database:  # Kept open, as a running client's would be.
        own = EmbeddedVault(database, Project("", ["p"], "p"), "cli")
        drafts = [
            {"content": f"Deploy notes\nUse {TOKEN}"},
            {"content": "Staging", "metadata": {"db": {"password": PASSWORD}}},
            {"content": f"Old {TOKEN}"},
            {"content": f"Gone {TOKEN}"},
            {"content": "Nothing to hide"},
        ]
        ids = [own.store(draft)["memory_id"] for draft in drafts]
        own.edit(ids[2], {"content": "New"})
        own.forget(ids[3])
        database.run("INSERT INTO vectors (record, signs, vector) VALUES (1, x'00', x'00')")
        Outbox(database, Account("prod", "me", "")).add({"content": TOKEN, "metadata": {}})

        found = kemory.json(*AUDIT, status=1)["secrets"]
        parts = ["content", "content, forgotten", "history", "metadata", "outbox"]
        assert sorted(one["detail"] for one in found) == parts
        assert (found[0]["path"], found[0]["line"]) == (ids[0], 2)
        kemory(*AUDIT, "--fix", status=2)
        assert holding(home, TOKEN, PASSWORD)

        fixed = kemory.json(*AUDIT, "--fix", "--yes")
        assert (fixed["redacted"], fixed["secrets"]) == (5, [])
        assert not database.run("SELECT * FROM vectors")
        (hit,) = own.search({"query": "deploy", "limit": 5, "offset": 0, "search_mode": "fts"})[
            "items"
        ]
        assert hit["content"] == "Deploy notes\nUse [REDACTED]"
        assert own.get(ids[4])["version"] == 1
        assert not holding(home, TOKEN, PASSWORD)


def test_a_server_redacts_only_what_the_caller_may_erase(kemory, server):  # noqa: F811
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


def test_a_hosted_vault_is_edited_and_its_limits_are_told(kemory, vault):  # noqa: F811
    kemory("--env", "team", "remember", "--no-redact", f"Use {TOKEN}")
    report = kemory.json("--env", "team", *AUDIT, "--fix", "--yes")
    assert (report["redacted"], report["secrets"]) == (1, [])
    assert "Earlier versions" in json.dumps(report["notes"])
