"""Errors, repeats and regions."""

import json
from contextlib import closing

import pytest

from kemory.auth import account, cells, environments
from kemory.errors import KemoryError, RateLimited, SignedOut, Unavailable, Unreachable
from kemory.vault.connection import Connection, MaybeArrived
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import OTHER_ORG, MockVault

ME, MEMORIES, NOTE = "/api/v1/me", "/api/v1/memories", {"content": "A note"}


@pytest.fixture
def connection(vault):
    with closing(Connection(environments.choose())) as connection:
        yield connection


@pytest.fixture
def other_cell(vault, monkeypatch):
    """A second region. Both stand in for the hosted ones, which are never contacted."""
    with MockVault() as other:
        monkeypatch.setattr(cells, "KNOWN_CELLS", {"here": vault.url, "there": other.url})
        yield other


def refuse_region(vault, target):
    detail = {"code": "ORG_WRONG_RESIDENCY_CELL", "target_hosts": target and {"api": target}}
    vault.fail(status=403, body={"detail": detail}, times=None)


@pytest.mark.parametrize(
    ("status", "exit_code"),
    {302: 1, 400: 1, 403: 5, 404: 6, 409: 7, 429: 8, 500: 1, 503: 9}.items(),
)
def test_a_status_has_its_exit_code(vault, connection, status, exit_code):
    vault.fail(status=status, headers={"Location": vault.url + ME})
    with pytest.raises(KemoryError, match="Injected fault") as caught:
        connection.json("GET", ME)
    assert (caught.value.status, caught.value.exit_code) == (status, exit_code)
    assert len(vault.requests) == 1


def test_a_422_does_not_echo_what_was_sent(connection):
    with pytest.raises(KemoryError, match="content: String should") as caught:
        connection.json("POST", MEMORIES, {"content": "private " * 20_000})
    assert "private" not in str(caught.value)


@pytest.mark.parametrize(
    "fault", [{"drop": "after"}, {"stall": 60}, {"status": 200, "body": b"<html>", "applied": True}]
)
def test_an_unanswered_write_may_have_arrived_and_is_not_repeated(vault, connection, fault):
    vault.fail(**fault)
    with pytest.raises(MaybeArrived, match="may have been made"):
        connection.json("POST", MEMORIES, NOTE, timeout=0.3 if "stall" in fault else 30)
    assert len(vault.requests) <= 1


def test_a_write_that_never_left_says_so(vault, connection):
    vault.stop()
    with pytest.raises(Unreachable, match="Nothing was sent"):
        connection.json("POST", MEMORIES, NOTE)


def test_retry_after_is_obeyed_within_bounds(vault, connection):
    vault.fail(status=429, headers={"Retry-After": "0"}, times=2)
    connection.json("POST", MEMORIES, NOTE)
    assert vault.contents() == ["A note"]
    vault.fail(status=503, headers={"Retry-After": "Sat, 01 Jan 2000 00:00:00 GMT"})
    assert connection.json("GET", ME)["org_name"] == "Acme"
    assert len({request.port for request in vault.requests}) == 1

    vault.fail(status=429, headers={"Retry-After": "120"})
    with pytest.raises(RateLimited, match="in 120 s"):
        connection.json("GET", ME)
    vault.fail(status=503, headers={"Retry-After": "0"})
    with pytest.raises(Unavailable):
        connection.json("POST", MEMORIES, NOTE)
    vault.fail(status=429, headers={"Retry-After": "0"}, times=None)
    with pytest.raises(RateLimited):
        connection.json("GET", ME)


def test_a_401_is_repeated_once_with_a_new_token(vault, connection):
    grant = {"access_token": "renewed", "token_type": "Bearer", "expires_in": 3600}
    vault.fail("/token", status=200, body=grant, times=None)
    vault.tokens = {"renewed"}
    connection.json("POST", MEMORIES, NOTE)
    assert vault.contents() == ["A note"]

    vault.tokens = set()
    grant["access_token"] = "refused too"
    with pytest.raises(SignedOut, match="login"):
        connection.json("GET", ME)
    assert len(vault.sent(ME)) == 2


def test_a_connection_for_one_account_sends_nothing_as_another(vault, home):
    environment = environments.choose()
    with closing(Connection(environment, only_as=account.current(environment))) as connection:
        connection.json("GET", ME)
        sign_in(home, vault, email="grace@example.com")
        with pytest.raises(SignedOut):
            connection.json("POST", MEMORIES, NOTE)
    assert not vault.memories


@pytest.mark.parametrize("named", [True, False])
def test_the_wrong_region_is_left_for_good(vault, connection, other_cell, named):
    refuse_region(vault, other_cell.url if named else None)
    connection.json("POST", MEMORIES, NOTE)
    assert other_cell.contents() == ["A note"]
    assert account.current(environments.choose()).url == other_cell.url


def test_a_token_never_follows_a_move_to_an_unknown_host(vault, connection, other_cell):
    with MockVault() as stranger:
        refuse_region(vault, stranger.url)
        refuse_region(other_cell, stranger.url)
        with pytest.raises(KemoryError, match="another region") as caught:
            connection.json("GET", ME)
    assert caught.value.exit_code == 1
    assert not stranger.requests


def test_the_home_cell_is_found_only_for_the_tokens_organisation(
    vault, connection, other_cell, home
):
    elsewhere = {"is_home_cell": False, "cell_hosts": {"api": other_cell.url}}
    vault.fail("/cell", status=200, body=elsewhere, times=None)
    sign_in(home, vault, active_org_id=OTHER_ORG)
    connection.find_home_cell()
    assert connection.url == vault.url
    sign_in(home, vault)
    connection.find_home_cell()
    saved = json.loads((home / ".kemory" / "credentials-team").read_text())
    assert saved["kemory_url"] == other_cell.url
