"""A remote vault: the sign-in, the way there, its API and its MCP endpoint."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import wraps

from kemory.auth import account, credentials, tokens, urls
from kemory.auth.environments import Environment
from kemory.connect import probe
from kemory.connect.doctor.findings import Check, Context, Finding, failed
from kemory.connect.locations import tilde
from kemory.errors import Forbidden, KemoryError, SignedOut, Unreachable
from kemory.vault import refusals, replies
from kemory.vault.connection import Connection

_TIMEOUT_S = 5
_CHECK_NETWORK = "Check the network, any proxy (HTTPS_PROXY) and the address in `kemory envs`."


class _Skipped(Exception):
    pass


def _remote(name: str) -> Callable[[Callable[[Environment], str]], Check]:
    """Makes a check of a function that returns the detail of a pass, or raises."""

    def decorate(test: Callable[[Environment], str]) -> Check:
        @wraps(test)
        def check(context: Context) -> Iterator[Finding]:
            environment = context.environment
            if not environment or environment.is_embedded:
                yield Finding(name, "skip", "only for a remote vault")
                return
            try:
                yield Finding(name, "pass", test(environment))
            except _Skipped as why:
                yield Finding(name, "skip", str(why))
            except KemoryError as error:
                yield failed(name, str(error), _fix(error, environment))

        return check

    return decorate


@_remote("credentials cached")
def saved_credentials(environment: Environment) -> str:
    if credentials.key_from_variable():
        return "the key in KEMORY_API_KEY"
    if saved := credentials.load(environment):
        return "an API key" if saved.is_key else saved["email"] or "signed in"
    if os.path.exists(file := credentials.path(environment)):
        raise SignedOut(f"{tilde(file)} is damaged, or in a format that this kemory cannot read.")
    raise SignedOut(f"Not signed in to {environment.name}.")


@_remote("kemory reachable")
def reachable(environment: Environment) -> str:
    import httpx

    from kemory.auth import reply_limit

    url = account.current(environment).url
    urls.require_secure(url)
    try:
        with reply_limit.client(timeout=_TIMEOUT_S) as client:
            response = client.get(f"{url}/health/live")
    except httpx.RequestError as error:
        raise refusals.no_answer(error, writes=False) from None
    except httpx.InvalidURL as error:
        raise Unreachable(f"The vault's URL is wrong ({error}).") from None
    if not response.is_success:
        raise Unreachable(f"{url}/health/live answered with status {response.status_code}.")
    return url


@_remote("token refresh")
def token_refresh(environment: Environment) -> str:
    url = _signed_in(environment).url
    headers = tokens.auth_headers(environment, url)
    if "Authorization" not in headers:
        raise _Skipped("an API key needs none")
    tokens.auth_headers(environment, url, rejected=headers)
    return "the sign-in was renewed"


@_remote("auth round-trip")
def round_trip(environment: Environment) -> str:
    _signed_in(environment)
    with closing(Connection(environment, command="doctor")) as connection:
        me = replies.as_object(connection.json("GET", "/api/v1/me", timeout=_TIMEOUT_S))
    return f"the vault knows you as {me['email']}" if me.get("email") else "the vault accepts you"


@_remote("mcp endpoint")
def mcp_endpoint(environment: Environment) -> str:
    """Asked directly, because the bridge lists tools from its cache when the vault is down."""
    _signed_in(environment)
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": probe.HELLO}
    accept = {"Accept": "application/json, text/event-stream"}
    with closing(Connection(environment, command="doctor")) as connection:
        path, body = ("/mcp/v1/tools/list", {}) if connection.is_community() else ("/mcp/v1", hello)
        response = connection.send(
            "POST", path, body=body, headers=accept, timeout=_TIMEOUT_S, stream=True, writes=False
        )
        response.close()
    if not response.is_success:
        raise refusals.error_for(response)
    return f"{path} answers"


def _signed_in(environment: Environment) -> account.Account:
    current = account.current(environment)
    if not current.signed_in:
        raise _Skipped("not signed in")
    return current


def _fix(error: KemoryError, environment: Environment) -> str:
    if isinstance(error, SignedOut | Forbidden):
        if credentials.key_from_variable():
            return "Set KEMORY_API_KEY to a key that works, or unset it."
        return f"Run `{environment.login_command}`."
    if isinstance(error, Unreachable):
        return _CHECK_NETWORK
    return "Try again later. If it lasts, tell whoever runs the vault."
