"""Single sign-on against a small provider on loopback. tests/real has a real one."""

import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from kemory import clock
from kemory.errors import Forbidden, KemoryError, SignedOut, Unavailable
from kemory.server import accounts
from kemory.server.accounts import orgs, users
from kemory.server.accounts import provider as provider_module
from kemory.server.store import open_store
from tests.server.running import Server


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.keys, self.asked, self.status, self.userinfo = [new_key()], [], 200, {}
        self.domain = f"{uuid4().hex}.example"
        self.email, self.subject = f"kim@{self.domain}", uuid4().hex

    def token(self, key=None, alg="ES256", **changes):
        """As Keycloak's are by default."""
        key = key or self.keys[0]
        claims = {
            "iss": self.url,
            "sub": self.subject,
            "exp": int(time.time()) + 300,
            "typ": "Bearer",
            "aud": "account",
            "azp": "kemory-cli",
            "email": self.email,
            "email_verified": True,
        } | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": alg, "kid": key.kid}, claims, key, algorithms=[alg])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, self.server.url
        provider.asked.append(self.path)
        about = {"issuer": url, "jwks_uri": f"{url}/keys", "userinfo_endpoint": f"{url}/me"}
        keys = [key.as_dict(private=key.key_type == "oct") for key in provider.keys]
        pages = {"/keys": {"keys": keys}, "/me": provider.userinfo}
        self.send_response(provider.status)
        self.end_headers()
        self.wfile.write(json.dumps(pages.get(self.path, about)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def store(database_url, tmp_path_factory):
    with closing(open_store(database_url or str(tmp_path_factory.mktemp("sso") / "db"))) as opened:
        yield opened


@pytest.fixture
def provider():
    with Provider() as made:
        threading.Thread(target=made.serve_forever, args=(0.005,), daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture
def sign_in(store, provider):
    gate = accounts.Authenticator(store, provider.url, None, "kemory-cli", [provider.domain])
    return lambda token=None, org=None: gate.authenticate(token or provider.token(), org)


@pytest.fixture
def operator(store):
    def run(operation, *arguments, **named):
        with store.database() as database:
            return operation(database, *arguments, **named)

    return run


def test_first_sign_ins_at_once_make_one_plain_member(sign_in, provider):
    with ThreadPoolExecutor(4) as pool:
        viewers = list(pool.map(lambda _: sign_in(), range(4)))
    assert viewers == [viewers[0]] * 4 and not viewers[0].is_admin
    assert provider.asked.count("/keys") == 1
    assert sign_in(provider.token(email="renamed@elsewhere.example")) == viewers[0]


def test_without_a_domain_only_added_users_get_in(store, provider, operator):
    gate = accounts.Authenticator(store, provider.url)
    with pytest.raises(SignedOut, match="add-user"):
        gate.authenticate(provider.token(), None)
    added = operator(users.add_user, provider.email.upper())
    viewer = gate.authenticate(provider.token(), None)
    assert viewer.user == added["user_id"]
    assert operator(users.email_of, viewer.user) == provider.email


def test_a_domain_is_matched_whole(store, sign_in, provider):
    for domain in (f"sub.{provider.domain}", f"x{provider.domain}", f"{provider.domain}@x.example"):
        with pytest.raises(SignedOut):
            sign_in(provider.token(email=f"kim@{domain}"))
    anyone = accounts.Authenticator(store, provider.url, email_domains=["*"])
    assert anyone.authenticate(provider.token(email=f"kim@x{provider.domain}"), None).may_write


def test_only_a_verified_address_links_and_only_once(sign_in, provider, operator):
    added = operator(users.add_user, provider.email)
    for verified in (False, "false", None):
        with pytest.raises(SignedOut, match="vouches for no email"):
            sign_in(provider.token(email_verified=verified))
    lookalike = provider.email.replace("k", "\N{KELVIN SIGN}")
    assert sign_in(provider.token(sub="lookalike", email=lookalike)).user != added["user_id"]
    assert sign_in().user == added["user_id"]
    with pytest.raises(SignedOut, match="another account"):
        sign_in(provider.token(sub="next holder of the address"))


def test_userinfo_is_asked_once_and_must_be_about_the_subject(sign_in, provider):
    provider.userinfo = {"sub": provider.subject, "email": provider.email, "email_verified": True}
    other = provider.token(sub="other", email=None)
    for _ in range(2):
        with pytest.raises(SignedOut):
            sign_in(other)
    assert sign_in(provider.token(email=None)) == sign_in(provider.token(email=None, jti="2"))
    assert provider.asked.count("/me") == 2


def test_a_removed_user_stays_out_until_restored(sign_in, provider, operator):
    viewer = sign_in()
    operator(users.remove, provider.email)
    for changes in ({}, {"sub": "new"}, {"email": f"new@{provider.domain}"}):
        with pytest.raises(SignedOut):
            sign_in(provider.token(**changes))
    operator(users.add_user, provider.email, restore=viewer.user)
    assert sign_in(provider.token(sub="new")) == viewer


@pytest.mark.parametrize("had_signed_in", [True, False])
def test_the_next_holder_of_an_address_is_a_new_user(sign_in, provider, operator, had_signed_in):
    first = sign_in().user if had_signed_in else operator(users.add_user, provider.email)["user_id"]
    operator(users.remove, provider.email)
    successor = provider.token(sub="successor")
    with pytest.raises(SignedOut):
        sign_in(successor)
    added = operator(users.add_user, provider.email)["user_id"]
    if had_signed_in:  # Their token still names the address.
        with pytest.raises(SignedOut, match="removed"):
            sign_in()
    assert sign_in(successor).user == added != first


def test_a_sign_in_chooses_among_its_own_organisations(sign_in, provider, operator):
    first = sign_in().org
    second = operator(users.add_user, provider.email, uuid4().hex)["org_id"]
    foreign = operator(users.add_user, f"bo@{provider.domain}", uuid4().hex)["org_id"]
    assert (sign_in().org, sign_in(org=second).org) == (first, second)
    with pytest.raises(Forbidden):
        sign_in(org=foreign)


def test_defaults_stay_though_the_clock_goes_back(sign_in, provider, operator, monkeypatch):
    before = sign_in().org, operator(orgs.default)
    monkeypatch.setattr(clock, "now", lambda plus_seconds=0: "2001-01-01T00:00:00.000Z")
    operator(users.add_user, provider.email, uuid4().hex)
    assert (sign_in().org, operator(orgs.default)) == before


@pytest.mark.parametrize(
    "changes",
    [
        *({"exp": 1}, {"exp": None}, {"nbf": 2**40}, {"sub": None}, {"sub": 1}, {"sub": ""}),
        *({"iss": "https://other.example"}, {"iss": None}, {"azp": "other"}, {"azp": None}),
        *({"typ": "ID"}, {"events": {}}, {"cnf": {"jkt": "x"}}),
    ],
    ids=str,
)
def test_wrong_claims_are_refused(sign_in, provider, changes):
    with pytest.raises(SignedOut):
        sign_in(provider.token(**changes))


def test_a_given_audience_is_required(store, provider):
    gate = accounts.Authenticator(store, provider.url, "vault", "kemory-cli", [provider.domain])
    assert gate.authenticate(provider.token(aud=["account", "vault"]), None).may_write
    for audience in ("account", "vault2", "kemory-cli", None):
        with pytest.raises(SignedOut, match="not meant for vault"):
            gate.authenticate(provider.token(aud=audience), None)


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).rstrip(b"=").decode()


def test_only_the_providers_asymmetric_signature_counts(sign_in, provider):
    key, rsa = provider.keys[0], RSAKey.generate_key(2048, auto_kid=True)
    shared = OctKey.generate_key(256, auto_kid=True)
    provider.keys += [rsa, shared]
    assert sign_in(provider.token(rsa, "RS256")) == sign_in()
    for token in (
        provider.token(ECKey.generate_key("P-256", {"kid": key.kid})),
        provider.token(shared, "HS256"),
        f"{encoded({'alg': 'none', 'kid': key.kid})}.{provider.token().split('.')[1]}.",
        "opaque",
    ):
        with pytest.raises(SignedOut):
            sign_in(token)


def test_any_malformed_token_is_merely_refused(sign_in, provider):
    _, payload, signature = provider.token().split(".")
    values = st.sampled_from([None, 1, False, [], [1], {}, "", "ES256", "RS256", ["b64"]])
    fields = st.sampled_from(["alg", "kid", "crit", "b64", "jwk", "typ"])
    sound = {"alg": "ES256", "kid": provider.keys[0].kid}
    headers = values | st.dictionaries(fields, values).map(lambda odd: sound | odd | {"x": 1})

    @given(st.text(min_size=1) | headers.map(lambda one: f"{encoded(one)}.{payload}.{signature}"))
    def check(token):
        with pytest.raises(SignedOut):
            sign_in(token)

    check()


def test_keys_rotate_and_are_fetched_at_a_bounded_rate(sign_in, provider, monkeypatch):
    monkeypatch.setattr(provider_module, "_BETWEEN_FETCHES", 3600)
    old = provider.token()
    viewer = sign_in(old)
    for _ in range(5):
        with pytest.raises(SignedOut):
            sign_in(provider.token(new_key()))
    assert provider.asked.count("/keys") == 1

    monkeypatch.setattr(provider_module, "_BETWEEN_FETCHES", 0)
    provider.keys = [new_key()]
    assert sign_in() == viewer
    with pytest.raises(SignedOut):
        sign_in(old)

    withdrawn, provider.keys = provider.token(), [new_key()]
    monkeypatch.setattr(provider_module, "_KEYS_FRESH_FOR", -1)
    with pytest.raises(SignedOut):
        sign_in(withdrawn)


def test_an_outage_signs_nobody_out(sign_in, provider, operator, monkeypatch):
    monkeypatch.setattr(provider_module, "_BETWEEN_FETCHES", 0)
    monkeypatch.setattr(provider_module, "_KEYS_FRESH_FOR", -1)
    for provider.status in (500, 429):
        with pytest.raises(Unavailable):
            sign_in()
    provider.status = 200
    viewer = sign_in()

    provider.status = 503
    assert sign_in() == viewer
    for token in (provider.token(new_key()), provider.token(sub="new", email=None)):
        with pytest.raises(Unavailable):
            sign_in(token)
    monkeypatch.setattr(provider_module, "_KEYS_USABLE_FOR", -1)
    with pytest.raises(Unavailable):
        sign_in()
    assert sign_in(operator(users.add_user, f"bo@{provider.domain}")["api_key"]).may_write


def test_the_servers_replies(provider, tmp_path):
    options = ["--issuer", provider.url, "--audience", "vault", "--email-domain", provider.domain]
    with Server(tmp_path / "server", None, *options) as server:

        def status(**changes):
            bearer = {"Authorization": f"Bearer {provider.token(**changes)}"}
            return server.client(None).get("/api/v1/me", headers=bearer).status_code

        assert (status(aud="vault"), status()) == (200, 401)
        provider.status = 502
        assert status(aud="vault", sub="new", email=None) == 503


def test_an_issuer_needs_https(store):
    with pytest.raises(KemoryError, match="plain HTTP"):
        accounts.Authenticator(store, "http://id.example")
