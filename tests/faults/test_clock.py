"""A clock that is ten years ahead, and then right again."""

import time
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from kemory import clock
from kemory.hook.session_notes import SessionNotes
from kemory.vault.database import Database

ERROR = timedelta(days=3650)


@contextmanager
def ahead():
    class Ahead(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + ERROR

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock, "datetime", Ahead)
        patch.setattr(time, "time", lambda real=time.time: real() + ERROR.total_seconds())
        yield


def use(cli, words):
    cli("remember", words, "--ttl", "3600")
    cli("recall", words)
    cli("team", "send", words)
    notes = SessionNotes(database := Database(), "embedded", words)
    notes.put("brief")
    database.close()


def test_nothing_is_deleted(cli, sql):
    use(cli, "first")
    tables = ("recalls", "session_notes")
    before = [set(sql(f"SELECT * FROM {table}")) for table in tables]
    with ahead():
        use(cli, "second")
    assert "first" in str(cli("recall", "first")) and "first" in str(cli("team", "log"))
    assert all(old < set(sql(f"SELECT * FROM {t}")) for old, t in zip(before, tables, strict=True))


def test_what_is_old_goes_once_enough_rows_agree(cli, sql, monkeypatch):
    monkeypatch.setattr(clock, "WITNESSES", 1)
    use(cli, "first")
    with ahead():
        for words in ("second", "third", "fourth"):
            use(cli, words)
    assert sql("SELECT 1 FROM records WHERE kind = 'message' AND content = 'first'") == []
    assert [sql(f"SELECT count(*) FROM {t}") for t in ("recalls", "session_notes")] == [[(3,)]] * 2


def test_a_task_is_not_held_for_years(cli):
    stuck, held = (cli("team", "post", title)["tasks"][0]["id"] for title in ("One", "Two"))
    with ahead():
        cli("team", "claim", stuck, "--as", "early")
    cli("team", "claim", held, "--as", "busy")
    assert cli("team", "claim", "--as", "late")["task"]["id"] == stuck
    assert cli("team", "claim", "--as", "later")["task"] is None


def test_sessions_dated_in_the_future_do_not_lead_the_brief(chat, sql):
    chat().say("Rename the cart module please").stop()
    sql("UPDATE records SET occurred_at = ?", clock.now(ERROR.total_seconds()))
    chat().say("Add a discount field please").stop()
    brief = chat().start()
    assert "discount" in brief and "Rename" not in brief
