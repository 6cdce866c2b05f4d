"""Code search beside our own server."""

import uuid

import pytest

from tests.code.conftest import write
from tests.remote.background import kill_children, settle
from tests.remote.test_brief import age_cache
from tests.server.relay import Relay
from tests.server.running import Server

pytestmark = pytest.mark.real


def test_a_search_has_the_journal_while_the_server_hangs(kemory, make_repo, home, tmp_path_factory):
    repo = make_repo("shop")
    write(repo, {"tax.py": "def vat(): pass"})
    with Server(tmp_path_factory.mktemp("server"), None) as server, Relay(server.url) as relay:
        key = server.add_user(f"{uuid.uuid4().hex}@example.com")
        how = {"cwd": repo, "env": {"KEMORY_URL": relay.url, "KEMORY_API_KEY": key}}
        kemory("journal", "decide", "Round last", "--reason", "Cents", "--file", "tax.py", **how)
        kemory("code", "search", "vat", **how)
        settle(home)
        relay.open.clear()
        age_cache(home, 7300)
        answer = kemory.json("code", "search", "vat", **how)
        kill_children(home)
    assert answer["items"][0]["symbol"] == "vat"
    assert "Round last" in answer["journal"][0]["content"]
