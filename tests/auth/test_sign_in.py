import json
import threading

import pytest

from kemory import errors
from kemory.auth import account, cells, device_flow, environments, http, os_keyring, tokens
from kemory.auth.issuer import Issuer
from kemory.connect import sign_in
from tests.auth.conftest import saved
from tests.remote.mock_server import Fault
from tests.remote.mock_vault import API_KEY, EMAIL, ORG, OTHER_ORG


@pytest.fixture
def team(issuer, monkeypatch):
    """The environment, signed in to."""
    monkeypatch.setattr("kemory.vault.background.wake", lambda environment: None)
    sign_in.with_browser(environments.choose(), issuer.url, lambda code: None)
    return environments.choose()


def test_an_account_and_its_organisation_outlast_logout_and_login(kemory, issuer):
    def owner():
        now = account.current(environments.choose())
        return now.id, now.org

    said = kemory("login").stderr
    assert "ABCD-EFGH" in said and EMAIL in said and "credentials-team" in said
    kemory("use", "PERS")
    kemory("use", "nobody", status=6)
    first = owner()
    assert first[1] == OTHER_ORG
    assert kemory.json("logout")["revoked"] and issuer.revoked == ["refresh-1"]
    kemory("whoami", status=3)
    assert owner() == first
    kemory("login")
    assert owner() == first
    issuer.person = "grace"
    kemory("login")
    assert owner()[0] != first[0] and owner()[1] == ORG


@pytest.mark.parametrize("error, said", [("access_denied", "denied"), ("expired_token", "expired")])
def test_polling_slows_down_outlasts_an_outage_and_ends(issuer, monkeypatch, error, said):
    pauses = []
    monkeypatch.setattr(device_flow.time, "sleep", pauses.append)
    pending = (400, {"error": "authorization_pending"})
    issuer.replies = [pending, (400, {"error": "slow_down"}), (503, {}), (400, {"error": error})]
    with Issuer(issuer.url, "kemory-cli") as at, pytest.raises(errors.KemoryError, match=said):
        device_flow.run(at, lambda code: None)
    assert pauses == [1, 6, 12]


@pytest.mark.parametrize(
    "reply, error",
    [
        ((429, {}), errors.RateLimited),
        ((500, {"error": "invalid_grant"}), errors.Unavailable),
        ((400, "a proxy's page"), errors.Unavailable),
        ((400, {"error": "invalid_grant"}), errors.SignedOut),
    ],
)
def test_only_a_refused_grant_means_signed_out(team, issuer, home, reply, error):
    before = saved(home, expires_at=0, unknown="kept")
    issuer.replies = [reply]
    with pytest.raises(error):
        tokens.auth_headers(team, issuer.vault.url)
    assert saved(home) == before
    tokens.auth_headers(team, issuer.vault.url)
    assert (saved(home)["refresh_token"], saved(home)["unknown"]) == ("refresh-2", "kept")


def test_a_rejected_token_is_renewed_once(team, issuer):
    first = tokens.auth_headers(team, issuer.vault.url)
    second = tokens.auth_headers(team, issuer.vault.url, rejected=first)
    assert first != second == tokens.auth_headers(team, issuer.vault.url, rejected=first)


def test_a_token_is_given_out_only_for_its_own_vault(team, issuer, home):
    with pytest.raises(errors.SignedOut, match="not sent"):
        tokens.auth_headers(team, issuer.url)
    saved(home, kemory_url="https://api.kemory.sekondbrain.ai")  # A retired name.
    assert tokens.auth_headers(team, cells.KNOWN_CELLS["mumbai"])
    saved(home, kemory_url="http://vault.invalid")
    with pytest.raises(errors.KemoryError, match="plain HTTP"):
        tokens.auth_headers(team, "http://vault.invalid")


def test_a_vault_with_no_issuer_takes_a_key_that_it_accepts(kemory, issuer, home):
    (home / ".kemory" / "environments.json").write_text('{"Other": {"note": "mine"}}')
    kemory("envs", "add", "team", issuer.vault.url)
    assert "KEMORY_API_KEY" in kemory("login", status=2).stderr
    kemory("login", env={"KEMORY_API_KEY": API_KEY})
    kemory("login", "--local", env={"KEMORY_API_KEY": "wrong"}, status=3)
    assert kemory.json("whoami")["email"] == EMAIL
    assert "Authorization" not in issuer.vault.sent("/me")[-1].headers
    kemory("envs", "remove", "team", status=7)
    kemory("logout")
    kemory("envs", "remove", "team")
    left = json.loads((home / ".kemory" / "environments.json").read_text())
    assert left == {"Other": {"note": "mine"}}


@pytest.mark.parametrize(
    ("last", "chosen"), [("india", "india"), ("embedded", "prod"), ("", "prod")]
)
def test_a_key_alone_goes_to_the_remote_vault_last_used(monkeypatch, last, chosen):
    if last:
        environments.make_default(environments.choose(last))
    monkeypatch.setenv("KEMORY_API_KEY", API_KEY)
    assert environments.choose().name == chosen


def test_a_url_alone_asks_for_its_key(kemory, issuer):
    said = kemory("ls", env={"KEMORY_URL": issuer.vault.url}, status=3).stderr
    assert "KEMORY_URL" in said and "KEMORY_API_KEY" in said


def test_connect_signs_in_at_the_issuer_that_the_vault_names(kemory, issuer, home):
    (home / ".kemory" / "environments.json").write_text(
        json.dumps({"team": {"kemory_url": issuer.vault.url}})
    )
    metadata = {"resource": issuer.vault.url, "authorization_servers": [issuer.url]}
    issuer.vault.faults.append(Fault("oauth-protected-resource", status=200, body=metadata))
    kemory("connect", "--host", "cursor")
    assert saved(home)["issuer"] == issuer.url
    assert "kemory-team" in (home / ".cursor" / "mcp.json").read_text()


def test_a_keyring_that_never_answers_is_not_signed_out(team, issuer, home, monkeypatch):
    unlocked = threading.Event()
    monkeypatch.setattr("keyring.get_password", lambda *item: unlocked.wait() and None)
    monkeypatch.setattr(os_keyring, "_PATIENCE", 0.05)
    monkeypatch.setattr(os_keyring, "_PATIENCE_ON_A_TERMINAL", 0.05)
    monkeypatch.setattr(os_keyring, "_reading", None)
    saved(home, version=3, sealed="secret", expires_at=0)
    try:
        with pytest.raises(errors.Unavailable, match="locked"):
            tokens.auth_headers(team, issuer.vault.url)
        assert account.current(team).signed_in
    finally:
        unlocked.set()


def test_a_proxy_is_used_except_for_loopback(issuer, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", issuer.vault.url)
    with http.client() as client:
        client.get(f"{issuer.url}/direct")
        client.get("http://vault.invalid/proxied")
    assert [request.path for request in issuer.vault.requests] == ["/proxied"]


def test_the_embedded_vault_has_no_account(kemory, home):
    me = kemory.json("whoami")
    assert me["account"] is None and me["vault"].startswith(str(home))
    kemory("login", "--env", "embedded", status=2)
    kemory("orgs", status=2)
    assert kemory.json("logout")["was_signed_in"] is False
    assert [row["name"] for row in kemory.json("envs")["items"] if row["active"]] == ["embedded"]


def test_logout_removes_what_a_killed_login_left(team, kemory, home):
    leftover = home / ".kemory" / ".credentials-team.0badf00d.kemory-tmp"
    leftover.write_text(json.dumps(saved(home)))
    kemory("logout")
    assert not leftover.exists()
