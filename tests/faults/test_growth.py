"""Nothing of ours grows with use alone."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

from kemory import project
from kemory.auth import account, environments
from kemory.hook import sessions
from kemory.hook.destination import Destination
from kemory.hook.prompts import Prompt
from kemory.toolsets.code import http
from kemory.vault import cache, recall_log


def test_the_log_shrinks_after_a_big_import_while_a_bridge_has_it_open(cli, home):
    cli("remember", "Uses tabs.")
    with closing(sqlite3.connect(home / ".kemory/vault.db")) as other:
        other.executescript("CREATE TABLE big AS SELECT zeroblob(9000000)")
        assert (log := home / ".kemory/vault.db-wal").stat().st_size > 9e6
        cli("remember", "Deploys on Mondays.")
        assert log.stat().st_size < 5e6


def test_turns_with_capture_off_share_one_mark_and_old_sessions_go(sql, put, monkeypatch):
    monkeypatch.setattr(sessions, "KEPT_SESSIONS", 2)
    with closing(Destination(environments.choose())) as destination:
        for number in range(6):
            transcript = "gone" if number else str(put("there.jsonl", ""))
            session = sessions.Session(destination, str(number), "codex", "", transcript)
            session.save_anchor()
        for start in (0, 10, 20, 50):
            session.note_skipped(start, start + 10)
        assert session.skipped() == [(0, 30), (50, 60)]
        sessions.forget_old(destination.database)
    assert sql("SELECT id FROM sessions ORDER BY id") == [("0",), ("4",), ("5",)]


def test_a_forgotten_session_leaves_only_what_was_skipped(sql, put, monkeypatch):
    monkeypatch.setattr(sessions, "KEPT_SESSIONS", 1)
    with closing(Destination(environments.choose())) as destination:
        for name in ("old", "old2"):
            shared = put(f".kemory/.captured/{name}", "{}")
            session = sessions.Session(destination, name, "codex", "", "gone")
            session.save_anchor()
            session.claim([Prompt("a", name * 20), Prompt("b", 7), Prompt("c")], rereading=False)
            session.note_skipped(0, 10)
        sessions.forget_old(destination.database)
        copied = [Prompt("a", "old" * 20), Prompt("a", "old2" * 20)]
        left = [mark for (mark,) in sql("SELECT mark FROM captured_prompts") if "old2" not in mark]
        fork = sessions.Session(destination, "fork", "codex", "", "")
        assert fork.claim(copied, rereading=True) == copied[:1]
    assert left == ["embedded old skipped:0 10"]
    assert os.listdir(shared.parent) == ["old2"]


def test_notes_of_deleted_checkouts_go(make_repo, home, monkeypatch):
    monkeypatch.setattr(project, "_MANY_CHECKOUTS", 3)
    project.find(str(make_repo("stays", "https://example.com/stays.git")))
    for number in range(12):
        project.find(str(root := make_repo(f"r{number}", f"https://example.com/r{number}.git")))
        shutil.rmtree(root)
    notes = [file.read_text() for file in (home / ".kemory/checkouts").iterdir()]
    assert len(notes) <= 4 and any("stays" in note for note in notes)


def test_the_cache_drops_unused_copies_but_never_unsent_writes(monkeypatch):
    monkeypatch.setattr(recall_log, "MOST", 3)
    store = cache.Cache(account.current(environments.choose("local")))
    for name in ("wanted-a", "brief-of-a", "wanted-b", "brief-of-b", "unsent-entries-1"):
        store.write(name, json.dumps(name))
        if name != "wanted-b":
            os.utime(store.path(name), (0, 0))
    store.drop_unused()
    assert sorted(store.names("")) == ["brief-of-b", "unsent-entries-1", "wanted-b"]
    for _ in range(5):
        recall_log.note(store, "brief", [], matched=False)
    assert len(store.names("recall")) == 3


def test_old_sessions_go_with_a_client_that_takes_no_brief_at_the_start(kemory, sql):
    def say(session):
        kemory.hook("prompt", {"session_id": session, "prompt": "hello"}, agent="goose")

    say("old")
    say("recent")
    sql("UPDATE sessions SET rowid = 5000 WHERE id = 'recent'")
    say("new")
    assert sql("SELECT id FROM sessions ORDER BY id") == [("new",), ("recent",)]
    assert not sql("SELECT * FROM captured_prompts WHERE mark LIKE '% old %'")


def test_a_session_that_changed_vaults_leaves_no_marks(sql, monkeypatch):
    monkeypatch.setattr(sessions, "KEPT_SESSIONS", 0)
    for name in ("local", "embedded"):
        with closing(Destination(environments.choose(name))) as destination:
            session = sessions.Session(destination, "both", "codex", "", "gone")
            session.save_anchor()
            session.claim([Prompt("a", "1" * 40)], rereading=False)
            session.withhold([Prompt("b", "2" * 40)])
    with closing(Destination(environments.choose())) as destination:
        sessions.forget_old(destination.database)
    assert sql("SELECT * FROM sessions") == sql("SELECT * FROM captured_prompts") == []


def test_tokens_of_code_servers_that_have_ended_go(home):
    with http.listen(0) as running:
        kept = http.new_token(running.getsockname()[1])[1]
        for _ in range(3):
            with http.listen(0) as listener:
                last = http.new_token(listener.getsockname()[1])[1]
    assert {str(file) for file in (home / ".kemory/code").iterdir()} == {kept, last}
