"""Neither a long first index nor a server that hangs holds an agent up."""

import pytest
from filelock import FileLock

from kemory import paths as state
from kemory.errors import Unavailable
from kemory.toolsets.code import store
from tests.bridge.client import Bridge
from tests.code.conftest import found, paths, write
from tests.conftest import eventually


def test_indexing_that_takes_too_long_goes_on_in_the_background(repo):
    write(repo, {"third.py": "def late(): pass"})
    with pytest.raises(Unavailable, match="1 file done, 2 to go"):
        found("late", patience=0)
    eventually(lambda: store.use(str(repo), lambda index: store.count(index, "files")) == 3)
    assert paths("late") == ["third.py"]


def test_whoever_waits_for_the_indexer_hears_how_far_it_is(repo):
    state.private_folder(store.FOLDER)
    store.note_progress(str(repo), "7 files done")
    with FileLock(f"{store.location(str(repo))}.lock"), pytest.raises(Unavailable, match="7 files"):
        found("cart", patience=0.01)


def test_other_calls_go_on_while_a_search_waits(repo):
    state.private_folder(store.FOLDER)
    with Bridge(cwd=repo, env={"KEMORY_TOOLSETS": "code"}) as agent:
        with FileLock(f"{store.location(str(repo))}.lock"):
            agent.start("tools/call", name="kemory_search_code", arguments={"query": "vatFor"})
            assert agent.request("ping")["result"] == {}
            assert agent.data("store_memory", content="Cents are rounded last")
        assert "def vatFor" in agent.receive()["result"]["content"][0]["text"]
