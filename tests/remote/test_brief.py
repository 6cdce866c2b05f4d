import json

import pytest

from tests.remote.background import kill_children, settle
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import OTHER_ORG


@pytest.fixture(autouse=True)
def no_child_outlives_the_test(home):
    yield
    kill_children(home)


def age_cache(home, seconds):
    for path in (home / ".kemory" / "cache").rglob("*.json"):
        stored = json.loads(path.read_text())
        path.write_text(json.dumps(stored | {"fetched_at": stored["fetched_at"] - seconds}))


def test_the_brief_is_for_this_project_and_then_comes_from_the_cache(vault, chat, home, make_repo):
    shop, other = make_repo("shop"), make_repo("other")
    vault.summaries |= {"user:preferences": "Likes tabs.", "project:shop": "Sells hats."}
    vault.summaries |= {"project:other": "Elsewhere.", "user:sessions": "Elsewhere too."}
    chat(shop).say("Finish refunds").stop(agent="codex")
    chat(other).say("Elsewhere again").stop()
    settle(home)
    vault.requests.clear()
    brief = chat(shop).start()
    assert "[user:preferences] Likes tabs." in brief and "Sells hats." in brief
    assert "codex] Finish refunds" in brief and "Elsewhere" not in brief
    settle(home)
    assert vault.requests == []


def test_a_cold_cache_waits_and_the_community_server_needs_no_summaries(community, chat):
    community.add("Likes tabs.")
    assert "Likes tabs." in chat().start()


def test_offline_it_is_served_with_its_age_and_what_is_unsent(vault, chat, home):
    vault.add("Likes tabs.")
    chat().start()
    settle(home)
    vault.stop()
    age_cache(home, 7300)
    chat().say("Typed offline").stop()
    brief = chat().start()
    assert all(text in brief for text in ("Likes tabs.", "2 hours old", "Typed offline"))


def test_a_write_shows_at_once_and_what_is_forgotten_never_again(kemory, vault, chat, home):
    chat().start()
    id = kemory.json("remember", "Likes tabs.")["memory_id"]
    assert "Likes tabs." in chat().start()
    settle(home)
    vault.fail("/user/context", status=500, times=None)
    kemory("forget", id, "-y")
    assert chat().start() == ""


def test_no_other_account_or_organisation_gets_the_cache(kemory, vault, chat, home):
    vault.add("Acme's plan.")
    assert "Acme's plan." in chat().start()
    settle(home)
    sign_in(home, vault, active_org_id=OTHER_ORG)
    assert "Acme's plan." not in chat().start()
    settle(home)
    sign_in(home, vault)
    kemory("logout")
    assert chat().start() == ""


def test_a_damaged_cache_is_fetched_anew(vault, chat, home):
    vault.add("Likes tabs.")
    chat().start()
    settle(home)
    for path in (home / ".kemory" / "cache").rglob("*.json"):
        path.write_text("{")
    assert "Likes tabs." in chat().start()
