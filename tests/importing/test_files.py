import json
import sqlite3

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kemory.errors import KemoryError, UsageError
from kemory.toolsets import memory
from kemory.toolsets.importing import markdown, readers
from tests.conftest import eventually
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import MockVault

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
ID = "11111111-2222-4333-8444-555555555555"
ROWS = [{"content": "Größe one", "metadata": {"n": 1.5, "big": 2**70}}, {"content": "two"}]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


def test_the_command_reads_stdin_redacts_and_adds_nothing_twice(kemory, home):
    rows = json.dumps([{"content": f"Deploy with {KEY}"}, {"content": "<private>x</private>"}])
    assert kemory.json("import", "-", stdin=rows)["added"] == 1
    assert "0 memories; 1 already there" in kemory("import", "-", stdin=rows).stderr
    assert kemory.json("recall", "deploy")["items"][0]["content"] == "Deploy with [REDACTED]"
    assert not any(KEY.encode() in file.read_bytes() for file in home.glob(".kemory/vault*"))


@pytest.mark.parametrize(
    "source",
    [
        json.dumps(ROWS, indent=2),
        json.dumps({"schema_version": 1, "edition": "community", "memories": ROWS}),
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
    ],
)
def test_json_in_every_shape(load, source):
    load(source)
    assert [(m["content"], m["metadata"]) for m in load.export()] == [
        (row["content"], row.get("metadata", {})) for row in ROWS
    ]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": "x"}', 'no "content"'),
        ('{"content": 5}', "must be text"),
        ('{"content": "x", "namespace": ["a"]}', "must be text"),
        ('{"content": "x", "status": "importing"}', "status must be"),
        ('{"content": "x", "kind": "a\\u001b b"}', "kind must be"),
        ('{"content": "x", "memory_id": "../x"}', "UUID"),
        ('{"content": "x", "rated_up": -1}', "whole number"),
        ('{"content": "x", "occurred_at": "01/02/2024"}', "ISO 8601"),
        ('{"content": "x", "metadata": {"n": 1e999}}', "Infinity"),
        ('{"content": "x", "history": [{"event_type": "updated"}]}', "created_at"),
        ('{"content": "x"', "not valid JSON"),
        ("7", "must be an object"),
    ],
)
def test_a_bad_row_is_named_and_nothing_arrives(load, bad, cause):
    with pytest.raises(UsageError, match=f"(?i)line 3.*{cause}"):
        load(f"{LINES}\n{bad}\n")
    assert load.export() == []


def test_a_failure_while_storing_undoes_it_all(load):
    def interrupt(stage, *_):
        if stage == "Storing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(ROWS, progress=interrupt)
    assert load.export() == []


def test_repeats_stay_apart_in_a_conversation_and_changes_here_stand(load):
    said = [{"content": "Thanks!", "session_id": session} for session in "aab"]
    rows = [*said, {"content": "Thanks!", "occurred_at": "2020-01-01"}, *[{"content": "x"}] * 2]
    assert load(rows)["added"] == 5
    first, second, *_ = load.export()
    with load.vault() as vault:
        vault.forget(first["memory_id"])
        vault.edit(second["memory_id"], {"content": "Cheers!"})
        memory.store(vault, "known")
    assert load([*rows, {"content": "known"}])["added"] == 0
    assert load([*rows, said[0]])["added"] == 1


def test_export_then_import_is_lossless(load, new_machine, make_repo, monkeypatch, home):
    monkeypatch.chdir(make_repo("shop", "git@example.com:acme/shop.git"))
    load([{"content": "a rule", "kind": "rule", "expires_at": "2020-01-01T00:00Z"}])
    with load.vault() as vault:
        old = memory.store(vault, "We use npm", ttl_seconds=9000)["memory_id"]
        new = memory.store(vault, "We use yarn", supersedes=old, pinned=True)["memory_id"]
        vault.edit(new, {"content": "We use pnpm"})
        vault.rate(new, "down", "too vague")
        history = vault.history(new)
    before = load.export()
    assert [row["status"] for row in before] == ["expired", "superseded", "active"]
    assert load(before)["added"] == 0
    new_machine()
    monkeypatch.chdir(home)
    load(before)
    assert load.export() == before
    with load.vault() as vault:
        assert vault.history(new) == history
        found = memory.recall(vault, query="use rule", all_projects=True)["items"]
    assert [row["memory_id"] for row in found] == [new]


def test_an_id_that_is_taken_is_replaced_along_with_its_links(load):
    load([{"content": "mine", "memory_id": ID, "created_at": "2020-01-01"}])
    old = {"content": "old", "status": "superseded", "superseded_by": ID}
    rows = [old, {"content": "theirs", "memory_id": ID}]
    assert [load(rows)["added"], load(rows)["added"]] == [2, 0]
    mine, old, theirs = load.export()
    assert mine["memory_id"] == ID != theirs["memory_id"] == old["superseded_by"]


NOTES = """---
tags: ops, db
date: 2024-03-01
---
# Deploys
Never on Fridays,
nor at night.

Run this:

```sh
# not a heading

- not a bullet
```
## Database
We always:
- back up first
  - to S3
- migrate after <private>secret

plan</private>

<!-- a comment -->
# Just a heading
"""


def test_markdown_is_split_as_it_reads(load):
    load(NOTES.replace("\n", "\r\n"), ".MD")
    assert load.contents() == [
        "Deploys: Never on Fridays,\nnor at night.",
        "Deploys: Run this:\n\n```sh\n# not a heading\n\n- not a bullet\n```",
        "Deploys > Database > We always: back up first\n- to S3",
        "Deploys > Database > We always: migrate after",
        "Just a heading",
    ]
    first = load.export()[0]
    assert (first["metadata"], first["occurred_at"][:10]) == ({"tags": ["ops", "db"]}, "2024-03-01")


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(["", "# ", "## ", "- ", "  - ", "1. ", "> ", "```\n", "\n", "    "]))
)
def test_markdown_loses_no_word(starts):
    document = "".join(f"{start}w{n}x{':' * (n % 2)}\n" for n, start in enumerate(starts))
    kept = " ".join(row["content"] for _, row in markdown.rows(document))
    assert all(f"w{n}x" in kept for n in range(len(starts)))


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text(), min_size=1, max_size=4), st.integers(1, 9))
def test_json_may_be_cut_anywhere(texts, step):
    rows = [{"content": text} for text in texts]
    source = json.dumps(rows)
    pieces = (source[at : at + step] for at in range(0, len(source), step))
    assert [row for _, row in readers.json_rows(pieces)] == rows


@pytest.mark.parametrize("community", [False, True])
def test_a_trip_through_a_remote_vault(load, home, new_machine, community):
    row = {"content": "one", "kind": "rule", "pinned": True, "project": "git:example.com/a/b"}
    load([row | {"occurred_at": "2020-01-01", "session_id": "s"}, *ROWS])
    before = load.export()
    with MockVault(community=community) as remote:
        sign_in(home, remote)

        def fail_after_one(stage, done, _):
            if (stage, done) == ("Storing", 1):
                remote.fail("/memories", status=500)

        with pytest.raises(KemoryError, match=r"Row 2.*\(1 new memory\)"):
            load(before, env="team", progress=fail_after_one)
        assert [load(before, env="team")["added"] for _ in range(2)] == [2, 0]
        exported = load.export("team")
    new_machine()
    load(exported)
    assert sorted(load.export(), key=before.index) == before


def test_a_hook_that_an_import_keeps_waiting_loses_nothing(load, kemory, chat, home):
    load([])
    importer = sqlite3.connect(home / ".kemory" / "vault.db")
    hurry = {"KEMORY_HOOK_TIMEOUT": "1"}
    importer.execute("BEGIN IMMEDIATE")
    kemory.hook("capture", {"session_id": "s", "prompts": [{"text": "typed"}]}, env=hurry)
    importer.close()
    assert eventually(load.contents) == ["- typed"]
