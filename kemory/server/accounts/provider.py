"""The team's OpenID provider, as a server sees it: whether a token is its word, and on whom."""

import functools
import math
import threading
import time
from dataclasses import dataclass

import httpx
from joserfc import jws, jwt
from joserfc.errors import ExpiredTokenError, JoseError
from joserfc.jwk import KeySet

from kemory.auth import credentials, reply_limit, urls
from kemory.auth.issuer import json_object, text
from kemory.errors import KemoryError, SignedOut, Unavailable
from kemory.vault.interface import Json

_ASYMMETRIC = [
    *("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    *("ES256", "ES384", "ES512", "EdDSA", "Ed25519"),
]
# In seconds.
_TIMEOUT = 5
_CLOCK_SKEW = 30
_BETWEEN_FETCHES = 5
_KEYS_FRESH_FOR = 300
_KEYS_USABLE_FOR = 3600  # While the provider is down.

# joserfc lets these out too when a token or a key has the wrong shape.
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, RecursionError)


@dataclass(frozen=True)
class _Published:
    issuer: str
    userinfo: str
    keys: KeySet
    fetched_at: float


class Provider:
    """Safe to share between threads. It asks the provider nothing until the first token comes."""

    def __init__(self, url: str, audience: str | None, client_id: str) -> None:
        urls.require_secure(url)
        self.url = url.rstrip("/")
        self._audience = audience
        self._client_id = client_id
        self._client = reply_limit.client(headers={"Accept": "application/json"}, timeout=_TIMEOUT)
        self._registry = jws.JWSRegistry(algorithms=_ASYMMETRIC, strict_check_header=False)
        self._fetching = threading.Lock()
        self._published: _Published | None = None
        self._tried_at = -math.inf
        self._failure = ""
        # Somebody who is refused comes back with the same token.
        self._userinfo = functools.lru_cache(256)(self._ask_userinfo)

    def verify(self, token: str) -> Json:
        """The claims of a valid access token for this server."""
        try:
            key_id = (
                jws.extract_compact(token.encode(), registry=self._registry).headers().get("kid")
            )
            if text(credentials.claims(token), "iss").rstrip("/") != self.url:
                raise _refused(f"it is not from {self.url}")
        except _MALFORMED:
            raise SignedOut(
                "That is neither an API key nor a signed token. If `kemory login` gave it, the "
                "server's operator must have the provider issue access tokens as JWTs."
            ) from None
        published = self._published_with(key_id)
        try:
            claims = jwt.decode(token, published.keys, registry=self._registry).claims
            jwt.JWTClaimsRegistry(
                leeway=_CLOCK_SKEW,
                iss={"essential": True, "value": published.issuer},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(claims)
        except ExpiredTokenError:
            raise _refused("it has expired") from None
        except _MALFORMED:
            raise _refused("its signature or claims are not valid") from None
        # Keycloak marks its ID and refresh tokens with `typ`; logout tokens have `events`.
        if claims.get("typ", "Bearer") != "Bearer" or {"events", "cnf"} & claims.keys():
            raise _refused("it is not a bearer access token")
        if not self._is_for_us(claims):
            raise _refused(f"it is not meant for {self._audience or self._client_id}")
        return claims

    def verified_email(self, token: str, claims: Json) -> str:
        """Empty if the provider vouches for none."""
        is_told = "email" in claims and "email_verified" in claims
        person = claims if is_told else self._userinfo(token)
        is_verified = person.get("email_verified") in (True, "true")
        return text(person, "email") if is_verified and person.get("sub") == claims["sub"] else ""

    def _is_for_us(self, claims: Json) -> bool:
        named = claims.get("aud", [])
        audiences = named if isinstance(named, list) else [named]
        if self._audience:
            return self._audience in audiences
        # Unless told otherwise, Keycloak names the client only in `azp`; RFC 9068, in `client_id`.
        return self._client_id in (*audiences, claims.get("azp"), claims.get("client_id"))

    def _published_with(self, key_id: object) -> _Published:
        held = self._usable_with(key_id)
        if held and _age(held) < _KEYS_FRESH_FOR:
            return held
        # Whoever has a usable key waits for nobody else's fetch.
        if self._fetching.acquire(blocking=not held):
            try:
                self._fetch_if_due()
            finally:
                self._fetching.release()
        if held := self._usable_with(key_id):
            return held
        if self._failure:
            raise Unavailable(self._failure)
        raise _refused("the provider does not publish the key that signed it")

    def _usable_with(self, key_id: object) -> _Published | None:
        held = self._published
        if not held or _age(held) > _KEYS_USABLE_FOR:
            return None
        return held if key_id is None or any(key.kid == key_id for key in held.keys) else None

    def _fetch_if_due(self) -> None:
        if time.monotonic() - self._tried_at < _BETWEEN_FETCHES:
            return
        try:
            self._published, self._failure = self._fetch(), ""
        except Unavailable as error:
            self._failure = str(error)
        self._tried_at = time.monotonic()

    def _fetch(self) -> _Published:
        about = json_object(self._get(f"{self.url}/.well-known/openid-configuration"))
        if text(about, "issuer").rstrip("/") != self.url:
            raise self._outage("it has no discovery document under that name")
        listed = json_object(self._get(text(about, "jwks_uri")))
        try:
            keys = KeySet.import_key_set({"keys": listed["keys"]})
        except _MALFORMED:
            raise self._outage("its keys cannot be read") from None
        return _Published(about["issuer"], text(about, "userinfo_endpoint"), keys, time.monotonic())

    def _ask_userinfo(self, token: str) -> Json:
        if not (self._published and self._published.userinfo):
            return {}
        response = self._get(self._published.userinfo, {"Authorization": f"Bearer {token}"})
        return json_object(response) if response.is_success else {}

    def _get(self, url: str, headers: dict[str, str] | None = None) -> httpx.Response:
        try:
            urls.require_secure(url)
            response = self._client.get(url, headers=headers)
        except KemoryError:
            raise self._outage("it names an endpoint that is not HTTPS") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._outage(type(error).__name__) from None
        if response.is_server_error or response.status_code == 429:
            raise self._outage(f"it answered {response.status_code}")
        return response

    def _outage(self, cause: str) -> Unavailable:
        return Unavailable(
            f"Sign-ins cannot be checked with {self.url} ({cause}). Try again later."
        )


def _age(published: _Published) -> float:
    return time.monotonic() - published.fetched_at


def _refused(cause: str) -> SignedOut:
    return SignedOut(f"The token is refused: {cause}. Run `kemory login`.")
