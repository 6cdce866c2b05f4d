"""A model's answer from our own server's memories."""

import pytest

from tests.models.provider import Provider
from tests.server.running import Server

pytestmark = pytest.mark.real


def test_the_client_asks_the_model_and_the_server_never_does(kemory, tmp_path):
    with Provider() as provider, Server(tmp_path / "server", None, "--toolsets", "all") as server:
        key = server.add_user("ann@example.com")
        env = provider.env | {"KEMORY_URL": server.url, "KEMORY_API_KEY": key}
        kemory("remember", "We deploy on Fridays", env=env)
        provider.say("Fridays [1].")
        assert kemory.json("ask", "deploy", env=env)["answer"] == "Fridays [1]."
        assert "We deploy on Fridays" in provider.sent()
        assert key not in str(provider.requests[0].headers)
        listed = server.client(key).post(
            "/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
            headers={"Accept": "application/json, text/event-stream"},
        )
    assert "kemory_recall_memory" in listed.text and "kemory_ask_model" not in listed.text
