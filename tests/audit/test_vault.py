import json
from contextlib import closing

from kemory.auth.account import Account
from kemory.project import Project
from kemory.vault.database import Database
from kemory.vault.embedded import EmbeddedVault
from kemory.vault.outbox import Outbox
from tests.audit.conftest import PASSWORD, TOKEN, holding, write
from tests.remote.conftest import vault  # noqa: F401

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
        Outbox(database, Account("prod", "me", "", "", True)).add(
            {"content": TOKEN, "metadata": {}}
        )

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


def test_a_hosted_vault_is_edited_and_its_limits_are_told(kemory, vault):  # noqa: F811
    kemory("--env", "team", "remember", "--no-redact", f"Use {TOKEN}")
    report = kemory.json("--env", "team", *AUDIT, "--fix", "--yes")
    assert (report["redacted"], report["secrets"]) == (1, [])
    assert "Earlier versions" in json.dumps(report["notes"])


def test_what_hooks_store_raises_no_alarm(kemory, make_repo, captured):
    repo = make_repo("shop", "https://example.com/team/shop.git")
    session = "7c1e2a9e-2f0b-4d4e-9a51-0c2f6f1d8b11"
    row = {"type": "user", "uuid": session, "message": {"role": "user", "content": f"Use {TOKEN}"}}
    transcript = write(repo / "t.jsonl", json.dumps(row) + "\n")
    payload = {"session_id": session, "cwd": repo, "transcript_path": transcript}
    kemory.hook("capture", payload | {"hook_event_name": "Stop"})
    assert "Use [REDACTED]" in captured()[0]
    assert kemory.json(*AUDIT)["secrets"] == []
