"""A session keeps its project and its capture setting, and its notes do not pile up."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from kemory import clock

OFF = {"KEMORY_AUTO_CAPTURE": "0"}


def test_a_session_stays_in_its_project_until_it_is_resumed_elsewhere(chat, make_repo):
    shop, blog = make_repo("shop"), make_repo("blog")
    session = chat(shop)
    session.start()
    session.cwd = blog
    session.say("about the shop").stop()
    assert "about the shop" in session.start("compact")
    assert "about the shop" not in session.start("resume")
    session.say("about the blog").stop()
    brief = chat(blog).start()
    assert "about the blog" in brief and "about the shop" not in brief


@pytest.mark.parametrize("move", ["out", "out, and it is removed", "in"])
def test_moving_does_not_escape_capture_false(chat, captured, make_repo, move):
    private, public = make_repo("private"), make_repo("public")
    (private / ".kemory.toml").write_text("capture = false")
    first, second = (public, private) if move == "in" else (private, public)
    session = chat(first)
    session.start()
    session.cwd = second
    if "removed" in move:
        shutil.rmtree(private)
    session.say("secret plans").stop()
    assert captured() == []


def test_what_a_killed_session_typed_with_capture_off_is_never_taken(chat, captured):
    killed = chat()
    killed.start()
    killed.say("on").stop()
    killed.start("resume", env=OFF)
    killed.say("off")
    chat().start()
    killed.start("resume")
    killed.say("on again").stop()
    assert captured() == ["- on", "- on again"]


def test_catching_up_skips_a_folder_that_has_turned_capture_off(chat, captured, make_repo):
    repo = make_repo("shop")
    (repo / "legal").mkdir()
    killed = chat(repo / "legal")
    killed.start()
    (repo / "legal" / ".kemory.toml").write_text("capture = false")
    killed.say("off")
    chat(repo).start()
    assert captured() == []


def test_old_notes_are_dropped(chat, home):
    chat().start()
    with closing(sqlite3.connect(home / ".kemory" / "vault.db", isolation_level=None)) as database:
        assert database.execute("UPDATE session_notes SET at = at - 31 * 86400").rowcount
        later = [(str(number),) for number in range(clock.WITNESSES + 1)]
        sql = f"INSERT INTO session_notes VALUES ('', 'other', ?, '', {time.time()})"
        database.execute("BEGIN").executemany(sql, later).execute("COMMIT")
        recent = chat()
        recent.start()
        left = set(database.execute("SELECT session FROM session_notes"))
        assert left == {(recent.id,), ("other",)}
