"""An OpenID provider: its endpoints, and the requests that we make to them."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import httpx

from kemory.auth import reply_limit, urls
from kemory.errors import KemoryError, RateLimited, Unavailable, Unreachable

_KEYCLOAK_PATHS = {
    "device_authorization_endpoint": "auth/device",
    "token_endpoint": "token",
    "revocation_endpoint": "revoke",
}
_ENDS_A_SIGN_IN = ("invalid_grant", "invalid_client", "unauthorized_client", "invalid_token")


class Refusal(KemoryError):
    """An OAuth error reply (RFC 6749, section 5.2)."""

    def __init__(self, issuer: str, reply: dict[str, Any]) -> None:
        self.reason = reply["error"]
        said = str(reply.get("error_description") or self.reason)[:200].rstrip(".")
        super().__init__(f"{issuer} refused: {said}. Try again, or ask whoever runs it.")


@dataclass(frozen=True)
class Grant:
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)
    id_token: str = field(repr=False)
    expires_at: float


class Issuer:
    def __init__(self, url: str, client_id: str) -> None:
        urls.require_secure(url)
        self.url = url.rstrip("/")
        self._client_id = client_id
        self._client = reply_limit.client(headers={"Accept": "application/json"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def grant(self, **form: str) -> Grant:
        reply = self.post("token_endpoint", **form)
        access, refresh, identity = (
            text(reply, name) for name in ("access_token", "refresh_token", "id_token")
        )
        if not access:
            raise Unavailable(f"{self.url} answered without a token. Try again later.")
        return Grant(access, refresh, identity, time.time() + seconds(reply, "expires_in", 300))

    def refresh(self, refresh_token: str) -> Grant | None:
        """None only if the issuer says that the sign-in is over."""
        try:
            return self.grant(grant_type="refresh_token", refresh_token=refresh_token)
        except Refusal as refusal:
            if refusal.reason in _ENDS_A_SIGN_IN:
                return None
            raise Unavailable(str(refusal).replace(refresh_token, "…")) from None

    def revoke(self, refresh_token: str) -> None:
        self.post("revocation_endpoint", token=refresh_token, token_type_hint="refresh_token")

    def post(self, endpoint: str, **form: str) -> dict[str, Any]:
        url = text(self._endpoints, endpoint)
        if not url:
            raise KemoryError(f"{self.url} has no {endpoint}. Ask whoever runs it to enable one.")
        urls.require_secure(url)
        response = send(self._client, "POST", url, form | {"client_id": self._client_id})
        reply, status = json_object(response), response.status_code
        if status == 429:
            raise RateLimited(f"{self.url} is limiting sign-in requests. Try again in a minute.")
        if status < 500 and text(reply, "error"):
            raise Refusal(self.url, reply)
        if not response.is_success:
            raise Unavailable(f"The sign-in service {self.url} answered {status}. Try again later.")
        return reply

    @cached_property
    def _endpoints(self) -> dict[str, Any]:
        response = send(self._client, "GET", f"{self.url}/.well-known/openid-configuration")
        found = json_object(response)
        if response.is_success and text(found, "issuer").rstrip("/") == self.url:
            return found
        base = f"{self.url}/protocol/openid-connect"
        return {name: f"{base}/{path}" for name, path in _KEYCLOAK_PATHS.items()}


def named_by(vault_url: str) -> str:
    """The issuer in a vault's own metadata (RFC 9728), or "" if it has none."""
    vault = httpx.URL(vault_url)
    at = vault.copy_with(path="/.well-known/oauth-protected-resource" + vault.path.rstrip("/"))
    with reply_limit.client() as client:
        response = send(client, "GET", str(at))
    if response.is_server_error or response.status_code == 429:
        raise Unavailable(f"{vault_url} answered {response.status_code}. Try again later.")
    match json_object(response):
        case {"resource": str(resource), "authorization_servers": [str(issuer), *_]}:
            if urls.origin(resource) != urls.origin(vault_url):
                raise KemoryError(f"{vault_url} calls itself {resource}. Use that address.")
            return issuer
    return ""


def send(
    client: httpx.Client, method: str, url: str, form: dict[str, str] | None = None
) -> httpx.Response:
    try:
        return client.request(method, url, data=form)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        _, host, port = urls.origin(url)
        raise Unreachable(
            f"Cannot reach {host}:{port} for the sign-in ({str(error) or 'timed out'}). "
            "Check your network, then try again."
        ) from error


def json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        found = response.json()
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def text(reply: dict[str, Any], name: str) -> str:
    value = reply.get(name)
    return value if isinstance(value, str) else ""


def seconds(reply: dict[str, Any], name: str, default: float) -> float:
    try:
        value = float(reply[name])
    except KeyError, TypeError, ValueError:
        return default
    return value if 0 < value < 1e9 else default
