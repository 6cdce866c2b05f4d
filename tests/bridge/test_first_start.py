"""A kemory server that is too slow to say what it is before the client needs its tools."""

import pytest

from tests.bridge.client import Bridge
from tests.remote.background import kill_children
from tests.server.relay import Relay
from tests.server.running import Server


@pytest.mark.real
def test_the_session_still_keeps_to_its_project_and_its_server(kemory, make_repo, home, tmp_path):
    shop, blog = make_repo("shop"), make_repo("blog")
    with Server(tmp_path) as server, Relay(server.url) as relay:
        env = {"KEMORY_URL": relay.url, "KEMORY_API_KEY": server.add_user("ada@example.com")}
        kemory("remember", "The blog is static.", cwd=blog, env=env | {"KEMORY_URL": server.url})
        relay.open.clear()
        with Bridge(cwd=shop, env=env | {"KEMORY_TOOLSETS": "team"}) as bridge:
            bridge.request("initialize", clientInfo={"name": "codex-mcp-client"})
            relay.open.set()
            stored = bridge.data("store_memory", content="The shop takes cards.")
            assert (stored["namespace"], stored["source_agent_id"]) == ("project:shop", "codex")
            assert len(bridge.data("recall_memory")["items"]) == 1
            bridge.data("post_tasks", tasks=[{"title": "Take cash too"}])
        assert "Take cash too" in kemory("board", cwd=shop, env=env).stdout
        kill_children(home)
