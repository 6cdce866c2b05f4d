"""No reply of a remote vault can exhaust the memory."""

import gzip
import json
import tracemalloc
from contextlib import closing

import pytest

from kemory.auth import environments, reply_limit
from kemory.errors import KemoryError
from kemory.vault import remote_export
from kemory.vault.connection import Connection
from tests.remote.mock_server import Fault
from tests.remote.test_proxy import STREAM, bridge, on_calls, said  # noqa: F401

GZIP = {"Content-Encoding": "gzip"}
SMALL_LIMIT = 4 << 20


@pytest.fixture(scope="module")
def bomb():
    return gzip.compress(b'data: "' + b"a" * reply_limit.MAX_BYTES, 1)


@pytest.fixture
def connection(vault, monkeypatch):
    monkeypatch.setattr(reply_limit, "MAX_BYTES", SMALL_LIMIT)
    with closing(Connection(environments.choose())) as connection:
        connection.json("GET", "/api/v1/me")
        yield connection


@pytest.mark.parametrize("status", [200, 500])
def test_a_compressed_reply_is_never_inflated_whole(vault, connection, bomb, status):
    vault.fail(status=status, body=bomb, headers=GZIP)
    tracemalloc.start()
    try:
        with pytest.raises(KemoryError, match="larger than the limit of 4 MiB"):
            connection.json("GET", "/api/v1/me")
        assert tracemalloc.get_traced_memory()[1] < 2 * SMALL_LIMIT
    finally:
        tracemalloc.stop()
    assert connection.json("GET", "/api/v1/me")["email"]


@pytest.mark.parametrize("headers", [{}, GZIP])
def test_a_reply_at_the_limit_is_read(vault, connection, headers):
    body = json.dumps("a" * (SMALL_LIMIT - 2)).encode()
    vault.fail(status=200, body=gzip.compress(body) if headers else body, headers=headers)
    assert len(connection.json("GET", "/api/v1/me")) == SMALL_LIMIT - 2


def test_an_announced_size_is_refused_unread(vault, kemory):
    announced = {"Content-Length": reply_limit.MAX_BYTES + 1}
    vault.fail("/search", status=200, headers=announced)
    assert "larger than the limit of 128 MiB" in kemory("ls", status=1).stderr
    vault.fail("/memories", status=200, headers=announced)
    error = kemory.json("remember", "A note", status=4)["error"]
    assert "128 MiB" in error["message"] and error["code"] == "maybe_arrived"


@pytest.mark.parametrize("status", [200, 500])
def test_a_deeply_nested_reply_is_an_error_like_any_other(vault, connection, status):
    vault.fail(status=status, body=b"[" * 100_000)
    with pytest.raises(KemoryError):
        connection.json("GET", "/api/v1/me")


@pytest.mark.parametrize("kind", [{}, STREAM])
def test_a_tool_call(vault, bridge, bomb, kind):  # noqa: F811
    on_calls(vault, lambda _: Fault(status=200, body=bomb, headers=GZIP | kind))
    assert "larger than the limit of 128 MiB" in said(bridge.call("recall_memory"))
    on_calls(vault, lambda _: None)
    assert not bridge.call("recall_memory")["isError"]


def test_an_export_is_limited_only_in_each_memory(vault, connection):
    many = [{"content": "a" * 100_000}] * 100
    vault.fail(status=200, body=many)
    assert list(remote_export.memories(connection)) == many
    vault.fail(status=200, body=[{"content": "a" * 2 * SMALL_LIMIT}])
    with pytest.raises(KemoryError, match="larger than the limit"):
        list(remote_export.memories(connection))
    vault.fail(status=200, body=b'[{"content": "a", "metadata": ' + b"[" * 5000)
    with pytest.raises(KemoryError, match="not what a kemory vault sends"):
        list(remote_export.memories(connection))
