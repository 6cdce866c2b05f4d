"""Toolsets beside a hosted vault, which cannot hold their data."""

import json

from tests.bridge.client import Bridge
from tests.remote.mock_mcp import TOOLS


def test_they_are_served_from_this_machine(vault, kemory, chat):
    kemory("toolsets", "enable", "journal")
    with Bridge() as bridge:
        tools = bridge.tools()
        assert {"kemory_write_handoff", *TOOLS} <= set(tools)
        bridge.data("write_handoff", first_action="Rerun the invoice migration")
    assert "invoice" not in json.dumps([sent.body for sent in vault.sent("/mcp/v1")])
    assert "invoice migration" in kemory("context").stdout
    assert "invoice migration" in kemory.hook("session-start", chat().payload(source="startup"))
    assert "stays on this machine" in kemory("doctor", status=None).stdout
