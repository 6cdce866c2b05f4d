from contextlib import closing

import pytest

from kemory.auth import account, environments
from kemory.bridge.proxy import PLACEHOLDER
from kemory.connect import probe
from kemory.vault.database import Database
from kemory.vault.outbox import Outbox
from tests.remote.conftest import sign_in
from tests.remote.mock_vault import MockVault

REMOTE = ["credentials cached", "kemory reachable", "auth round-trip", "mcp endpoint"]


@pytest.fixture
def vault(issuer, home):
    sign_in(home, issuer.vault, issuer=issuer.url, refresh_token="refresh-0")
    return issuer.vault


def queue(account_id=None, error=None):
    owner = account.current(environments.choose("team"))
    owner.id = account_id or owner.id
    with closing(Database()) as database:
        outbox = Outbox(database, owner)
        outbox.add({"content": "A prompt", "namespace": "user:sessions", "metadata": {}})
        if error:
            outbox.note_failure(outbox.next_due(), error, refused=True)


def test_a_sound_sign_in_is_renewed_and_tried(vault, issuer, doctor):
    checks = doctor()
    assert {checks[name]["status"] for name in [*REMOTE, "token refresh"]} == {"pass"}
    assert (issuer.issued, doctor.report["kemory_url"]) == (1, vault.url)


def test_a_community_server(home, doctor):
    with MockVault(community=True) as server:
        sign_in(home, server)
        checks = doctor()
    assert {checks[name]["status"] for name in REMOTE} == {"pass"}
    assert checks["token refresh"]["status"] == "skip"


@pytest.mark.parametrize(
    ("path", "name"),
    [("/health/live", "kemory reachable"), ("/me", "auth round-trip"), ("/mcp/v1", "mcp endpoint")],
)
def test_a_part_of_the_service_that_is_down(path, name, vault, doctor):
    vault.fail(path, status=500, times=None)
    checks = doctor()
    assert [one for one in REMOTE if checks[one]["status"] == "fail"] == [name]


def test_no_network(vault, doctor):
    vault.fail(drop="before", times=None)
    assert "network" in doctor.finds("kemory reachable", "127.0.0.1")["fix"]


def test_a_person_reads_one_cause_once(vault, kemory):
    vault.fail(drop="before", times=None)
    shown = kemory("doctor").stdout
    assert shown.count("HTTPS_PROXY") == 1 and "The same as for kemory reachable." in shown


def test_a_sign_in_that_has_ended(vault, issuer, doctor):
    issuer.issued = 5
    assert "kemory login" in doctor.finds("token refresh", "has ended")["fix"]


def test_signed_out(issuer, doctor, cli):
    cli("mcp", "install", "--host", "zed")
    doctor.finds("credentials cached", "Not signed in")
    doctor.finds("mcp host: zed", "not signed in")
    assert probe.NO_VAULT == PLACEHOLDER


def test_connect_does_not_take_the_placeholder_for_a_tool(vault, cli):
    vault.stop()
    [item] = cli("connect", "--host", "zed", status=1)["items"]
    assert "vault was not reached" in item["error"] and item["tools"] is None


def test_damaged_credentials(vault, doctor, put):
    put(".kemory/credentials-team", '{"access_token": "a')
    assert "kemory login" in doctor.finds("credentials cached", "is damaged")["fix"]


@pytest.mark.parametrize("content", ["{", '{"team": {"kemory_url": 5}}'])
def test_a_damaged_list_of_environments(content, vault, doctor, put):
    put(".kemory/environments.json", content)
    doctor.finds("environments", "environments.json")


def test_a_default_environment_that_is_gone(doctor, put, cli):
    put(".kemory/default-env", "team")
    doctor.finds("environments", "does not exist")
    assert "Unknown environment" in cli("--env", "typo", "doctor", status=1)["error"]["message"]


def test_prompts_that_the_vault_refused_are_sent_again(home, doctor):
    with MockVault(community=True) as server:
        sign_in(home, server)
        queue(error="Over quota.")
        doctor.fixes("outbox", "Over quota")
        assert server.contents() == ["A prompt"]


def test_prompts_of_another_account_stay(vault, doctor):
    queue("user-someone-else")
    doctor("--fix", "--yes")
    doctor.finds("outbox", "another account")
    assert vault.contents() == []


def test_prompts_that_wait_for_a_sign_in(issuer, doctor):
    queue()
    doctor.finds("outbox", "signed out")
