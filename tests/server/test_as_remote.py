"""The remote client's tests that need none of the stand-in's quirks, run again on our server."""
# ruff: noqa: F401, F811

import json
from types import SimpleNamespace

import pytest

from tests.remote.test_brief import (
    test_a_damaged_cache_is_fetched_anew,
    test_offline_it_is_served_with_its_age_and_what_is_unsent,
)
from tests.remote.test_commands import (
    test_all_fetches_every_page_and_prefixes_reach_them,
    test_secrets_are_redacted_before_they_are_sent,
)
from tests.server.test_client import key, relay, signed_in

pytestmark = pytest.mark.real


class RealVault:
    """What those tests use of `MockVault`."""

    def __init__(self, client, relay):
        self._client, self._relay = client, relay

    def add(self, content, **fields):
        self._client.post("/api/v1/own/import", json=[{"content": content, **fields}])
        return self._client.post("/api/v1/memories/search", json={"limit": 1}).json()["items"][0]

    def contents(self):
        return [memory["content"] for memory in self._client.get("/api/v1/memories/export").json()]

    def stop(self):
        self._relay.__exit__()

    @property
    def requests(self):
        return [SimpleNamespace(body=json.loads(body)) for *_, body in self._relay.requests if body]


@pytest.fixture
def vault(server, key, relay, signed_in):
    return RealVault(server.client(key), relay)
