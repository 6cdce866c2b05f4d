import json
import os
import random
import sqlite3
import stat
import sys
import uuid
from contextlib import closing

import pytest

from kemory.auth import environments
from kemory.vault import open_vault

TOKEN = "ghp_" + "a1B2c3" * 6


def contents(page):
    return [memory["content"] for memory in page["items"]]


def test_remember_then_find_it(kemory):
    stored = kemory.json("remember", "We", "deploy", "on Fridays.", "--tag", "ops", "--type=fact")
    kemory("remember", stdin="\ufeffLunch is at noon.\r\n")
    assert uuid.UUID(stored["memory_id"]).version == 4
    assert (stored["namespace"], stored["metadata"]) == ("user:notes", {"tags": ["ops"]})
    assert contents(kemory.json("recall", "when are we deploying?")) == ["We deploy on Fridays."]
    assert contents(kemory.json("ls")) == ["Lunch is at noon.", "We deploy on Fridays."]
    assert contents(kemory.json("ls", "--tag", "ops")) == ["We deploy on Fridays."]
    assert contents(kemory.json("ls", "--type", "text")) == ["Lunch is at noon."]
    page = kemory.json("ls", "--limit", 1, "--offset", 1)
    assert (contents(page), page["total"]) == (["We deploy on Fridays."], 2)
    assert "We deploy on Fridays." in kemory("show", stored["memory_id"][:6]).stdout
    stats = kemory.json("stats")
    assert (stats["recalls"], stats["distinct_memories_recalled"]) == (1, 1)


def test_a_repository_sees_its_own_and_what_is_personal(kemory, make_repo):
    shop, namesake = make_repo("a/shop"), make_repo("b/shop")
    assert kemory.json("remember", "ours", cwd=shop)["namespace"] == "project:shop"
    kemory("remember", "our decision", "-n", "decisions", cwd=shop)
    kemory("remember", "theirs", cwd=namesake)
    kemory("remember", "personal", "-n", "user:notes", cwd=namesake)
    assert contents(kemory.json("ls", cwd=shop)) == ["personal", "our decision", "ours"]
    assert contents(kemory.json("ls", "-n", "project:shop", cwd=shop)) == ["ours"]
    assert contents(kemory.json("recall", "theirs", cwd=shop)) == []
    assert contents(kemory.json("recall", "theirs", "--all-projects", cwd=shop)) == ["theirs"]
    counts = {row["namespace"]: row["count"] for row in kemory.json("namespaces")}
    assert counts == {"decisions": 1, "project:shop": 2, "user:notes": 1}
    assert kemory.json("namespaces", "summary", "project:shop", cwd=shop)["summary"] == "- ours"


def test_secrets_are_redacted_unless_a_person_objects(kemory):
    done = kemory("remember", f"Use {TOKEN}", "--tag", TOKEN, "--json")
    assert TOKEN not in done.stdout and "redacted" in done.stderr
    assert TOKEN not in kemory("edit", json.loads(done.stdout)["memory_id"], TOKEN, "--json").stdout
    assert kemory.json("remember", f"Keep {TOKEN}", "--no-redact")["content"] == f"Keep {TOKEN}"


def test_private_text_is_dropped_from_every_field(kemory):
    stored = kemory("remember", "a<private>hush</private>", "--tag", "b<private>hush", "--json")
    assert "hush" not in stored.stdout


def test_an_exact_repeat_is_absorbed_with_what_it_adds(kemory):
    first = kemory.json("remember", "Same.", "--tag", "a", "--ttl", 60)
    second = kemory.json("remember", "Same.", "--tag", "b")
    assert second["memory_id"] == first["memory_id"] and second["dedup"]["kind"] == "exact_hash"
    assert (second["metadata"]["tags"], second["expires_at"]) == (["a", "b"], None)


def test_edit_keeps_the_old_text_in_history(kemory):
    id = kemory.json("remember", "Deploy on Fridays.")["memory_id"]
    kemory("remember", "Never deploy at night.")
    assert kemory.json("edit", id[:8], "Deploy on Mondays.")["version"] == 2
    assert contents(kemory.json("recall", "Fridays")) == []
    shown = kemory.json("show", id, "--history", "--similar")
    assert [(e["event_type"], e["previous_content"]) for e in shown["history"]] == [
        ("created", None),
        ("updated", "Deploy on Fridays."),
    ]
    assert [memory["content"] for memory in shown["similar"]] == ["Never deploy at night."]
    assert "Deploy on Fridays." in kemory("show", id, "--history", "--similar").stdout


def test_forget_hides_everywhere_and_restore_brings_back(kemory):
    id = kemory.json("remember", "Deploy on Fridays.")["memory_id"]
    assert "--yes" in kemory("forget", id, status=2).stderr
    kemory("forget", id, "-y")
    assert kemory.json("ls")["items"] == kemory.json("recall", "deploy")["items"] == []
    assert kemory.json("export") == kemory.json("namespaces") == []
    assert "Fridays" not in kemory.hook("session-start", {})
    assert "restore" in kemory("show", id, status=6).stderr
    assert contents(kemory.json("ls", "--forgotten")) == ["Deploy on Fridays."]
    kemory("restore", id[:8])
    assert contents(kemory.json("recall", "deploy")) == ["Deploy on Fridays."]
    kemory("restore", id, status=7)


def test_superseded_and_expired_memories_leave_recall(kemory, home):
    old = kemory.json("remember", "Deploy on Fridays.")["memory_id"]
    new = kemory.json("remember", "Deploy on Mondays.", "--supersedes", old)["memory_id"]
    kemory("remember", "Deploy freeze.", "--ttl", 60)
    with sqlite3.connect(home / ".kemory/vault.db") as database:
        database.execute("UPDATE records SET expires_at = '2020' WHERE ttl_seconds")
    assert contents(kemory.json("recall", "deploy")) == ["Deploy on Mondays."]
    assert kemory.json("show", old)["superseded_by"] == new


def test_purge_erases_the_text_from_disk(kemory, home):
    kemory("remember", "Another note.")
    bridge = sqlite3.connect(home / ".kemory/vault.db")  # Keeps the write-ahead log in place.
    bridge.execute("SELECT count(*) FROM records").fetchall()
    id = kemory.json("remember", "zanzibar " * 2000)["memory_id"]
    kemory("edit", id, "quixotl")
    kemory("forget", id, "--purge", "-y")
    on_disk = b"".join(path.read_bytes() for path in (home / ".kemory").iterdir())
    bridge.close()
    assert b"anzibar" not in on_disk and b"uixotl" not in on_disk
    kemory("restore", id, status=6)
    assert contents(kemory.json("recall", "note")) == ["Another note."]


@pytest.mark.parametrize("seed", range(4))
def test_no_purged_word_stays_however_the_index_has_grown(home, seed):
    chance, kept = random.Random(seed), []
    with closing(open_vault(environments.choose())) as vault:
        for number in range(30):
            if not kept or chance.random() < 0.55:
                filler = " ".join(f"w{number}y{n}" for n in range(chance.choice([3, 700, 2000])))
                stored = vault.store({"content": f"z{number}zquokka{number}x {filler}"})
                kept.append((stored["memory_id"], f"quokka{number}x".encode()))
            else:
                memory_id, word = kept.pop()
                vault.purge(memory_id)
                assert word not in (home / ".kemory/vault.db").read_bytes(), number


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_state_and_exports_are_private(kemory, home):
    kemory("remember", "Größe")
    (home / "out.json").write_text("old")
    assert kemory.json("export", "-o", "out.json")["count"] == 1
    assert json.loads((home / "out.json").read_text())[0]["content"] == "Größe"
    modes = [stat.S_IMODE((home / p).stat().st_mode) for p in (".kemory/vault.db", "out.json")]
    assert modes == [0o600, 0o600]
    assert json.loads(kemory("export", "-o", "/dev/stdout").stdout)[0]["content"] == "Größe"
    assert stat.S_IMODE((home / ".kemory").stat().st_mode) == 0o700


def test_stored_text_cannot_drive_the_terminal(kemory):
    id = kemory.json("remember", "[red]x[/red] :smile: \x1b]0;title\x07 \x9b2J")["memory_id"]
    for command in (["ls"], ["show", id]):
        shown = kemory(*command).stdout
        assert "[red]x[/red] :smile:" in shown and not set("\x1b\x07\x9b") & set(shown)


@pytest.mark.parametrize("query", ['"', "a AND", "NEAR(a b)", "terms:*", "^-", "'; DROP"])
def test_any_query_is_safe(kemory, query):
    assert kemory.json("recall", "--", query)["items"] == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["remember", " "], 2, "empty"),
        (["remember", "x", "--ttl", "5"], 2, "from 60"),
        (["remember", "x", "--occurred-at", "soon"], 2, "ISO 8601"),
        (["remember", "x", "--visibility", "team"], 2, "--team"),
        (["ls", "--limit", "101"], 2, "1 to 100"),
        (["ls", "--bogus"], 2, "--bogus"),
        (["show", "nonsense"], 2, "not a memory id"),
        (["show", "abc123"], 6, "abc123"),
        (["ls", "--env", "nowhere"], 1, "nowhere"),
        (["export", "-o", ".kemory/vault.db"], 2, "own folder"),
        (["remember", "- use tabs"], 2, "Put --"),
        (["export", "-o", "missing/out.json"], 1, "out.json"),
    ],
)
def test_errors_are_json_with_the_documented_status(kemory, arguments, status, cause):
    assert cause in kemory.json(*arguments, status=status)["error"]["message"]


def test_too_much_input_is_refused(kemory):
    assert "100,000" in kemory("remember", stdin="x" * 5_000_000, status=2).stderr


def test_global_flags_go_anywhere(kemory, home):
    done = kemory("remember", "-q", "x", "--no-color", "--env=embedded", "--home", home / "moved")
    assert done.stdout == done.stderr == ""
    env = {"KEMORY_HOME": str(home / "moved"), "KEMORY_OUTPUT": "json"}
    assert contents(json.loads(kemory("ls", env=env).stdout)) == ["x"]
    assert not (home / ".kemory").exists()


@pytest.mark.skipif(os.name == "nt", reason="POSIX quoting")
def test_edit_opens_the_editor_on_a_terminal(kemory, home):
    import pty
    import subprocess

    from tests.conftest import KEMORY

    id = kemory.json("remember", "old")["memory_id"]
    (home / "editor.py").write_text("import sys; open(sys.argv[1], 'a').write('and new')")
    env = os.environ | {"EDITOR": f"'{sys.executable}' editor.py"}
    _, terminal = pty.openpty()
    subprocess.run([KEMORY, "edit", id], env=env, stdin=terminal, check=True)
    assert kemory.json("show", id)["content"] == "old\nand new"
    (home / "editor.py").write_text("import sys; open(sys.argv[1], 'wb').write(bytes([233]))")
    done = subprocess.run([KEMORY, "edit", id], env=env, stdin=terminal, capture_output=True)
    assert (done.returncode, b"Nothing was changed" in done.stderr) == (2, True)
