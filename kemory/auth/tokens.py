"""The headers that prove who is asking, renewed when they are due."""

import os
import time

from kemory.auth import account, cells, credentials, lock, sealing, urls
from kemory.auth.account import Account
from kemory.auth.credentials import Credentials
from kemory.auth.environments import Environment
from kemory.errors import KemoryError, SignedOut

_RENEW_AHEAD = 60  # Seconds.


def auth_headers(
    environment: Environment,
    url: str,
    *,
    rejected: dict[str, str] | None = None,
    only_as: Account | None = None,
) -> dict[str, str]:
    """Headers for a request to `url`.

    `rejected` are the headers that just got a 401; the result equals them if there is nothing
    new to try. With `only_as`, a switch to another account or organisation raises SignedOut.
    """
    saved = credentials.load(environment)
    if key := credentials.key_from_variable():
        _require_same_vault(environment, url, account.of(environment, saved).url)
        headers = {"X-API-Key": key}
    else:
        saved = _usable(environment, saved, url)
        if not saved.is_key:
            saved = _fresh(environment, saved, url, rejected or {})
        headers = _headers(environment, saved)
    if only_as:
        now = account.of(environment, saved)
        if (now.id, now.org) != (only_as.id, only_as.org):
            raise SignedOut("The account or organisation changed meanwhile. Try again.")
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise SignedOut(
            "The API key or token has characters that cannot be sent. "
            f"Check KEMORY_API_KEY, or run `{environment.login_command}`."
        )
    return headers


def move_home(environment: Environment, url: str) -> None:
    """Save a residency move. The caller has checked that `url` is one of the service's cells."""
    urls.require_secure(url)
    if not credentials.key_from_variable():  # Else the file may be another account's.
        update(environment, kemory_url=url.rstrip("/"))


def update(environment: Environment, **fields: str) -> None:
    """Change saved fields without undoing a refresh by another process."""
    with lock.held(environment.name):
        if saved := credentials.load(environment):
            credentials.save(environment, saved.changed(**fields))


def _usable(environment: Environment, saved: Credentials | None, url: str) -> Credentials:
    if not saved and os.environ.get("KEMORY_URL"):
        raise SignedOut(
            "Not signed in to the vault in KEMORY_URL. "
            f"Set KEMORY_API_KEY too, unset KEMORY_URL, or run `{environment.login_command}`."
        )
    if not saved and credentials.is_damaged(environment):
        file = credentials.path(environment)
        raise SignedOut(f"Not signed in: {file} is damaged. Run `{environment.login_command}`.")
    if not saved:
        raise SignedOut(f"Not signed in to {environment.name}. Run `{environment.login_command}`.")
    _require_same_vault(environment, url, saved.url)
    return saved


def _require_same_vault(environment: Environment, url: str, home: str) -> None:
    urls.require_secure(url)
    hosted = [urls.origin(cell) for cell in cells.KNOWN_CELLS.values()]
    if urls.origin(url) not in (hosted if cells.is_known_cell(home) else [urls.origin(home)]):
        raise SignedOut(
            f"Your sign-in is for {home}, so it was not sent to {url}. "
            f"Unset KEMORY_URL, set KEMORY_API_KEY, or run `{environment.login_command}`."
        )


def _headers(environment: Environment, saved: Credentials) -> dict[str, str]:
    org = {"X-Organization-ID": saved["active_org_id"]} if saved["active_org_id"] else {}
    if saved.is_key:
        return {"X-API-Key": sealing.secret(environment, saved)} | org
    return {"Authorization": f"Bearer {saved['access_token']}"} | org


def _fresh(
    environment: Environment, saved: Credentials, url: str, rejected: dict[str, str]
) -> Credentials:
    refused = rejected.get("Authorization") == f"Bearer {saved['access_token']}"
    if not refused and saved.expires_at - time.time() > _margin(saved):
        return saved
    try:
        return _refresh(environment, saved, url)
    except KemoryError:
        if refused or saved.expires_at <= time.time():
            raise
        return saved  # It still works, and the next request tries again.


def _margin(saved: Credentials) -> float:
    """Tokens that last only a minute must not be renewed for every request."""
    match credentials.claims(saved["access_token"]):
        case {"iat": int(issued), "exp": int(expires)} if expires > issued:
            return min(_RENEW_AHEAD, (expires - issued) / 2)
    return _RENEW_AHEAD


def _refresh(environment: Environment, stale: Credentials, url: str) -> Credentials:
    from kemory.auth.issuer import Issuer

    sealing.secret(environment, stale)  # Any wait for the keyring happens outside the lock.
    with lock.held(environment.name):
        saved = _usable(environment, credentials.load(environment), url)
        if saved.is_key or _renewed(stale, saved):
            return saved
        refresh_token = sealing.secret(environment, saved)
        with Issuer(saved["issuer"], saved["client_id"]) as issuer:
            grant = issuer.refresh(refresh_token) if refresh_token else None
        latest = _usable(environment, credentials.load(environment), url)
        if _renewed(saved, latest):  # By 0.19.0 or its plugin, which take no lock.
            return latest
        if not grant:
            raise SignedOut(
                f"Your sign-in to {environment.name} has ended. Run `{environment.login_command}`."
            )
        saved = latest.changed(access_token=grant.access_token, expires_at=grant.expires_at)
        saved = sealing.with_refresh_token(saved, grant.refresh_token or refresh_token)
        credentials.save(environment, saved)
        return saved


def _renewed(before: Credentials, after: Credentials) -> bool:
    changed = (before["access_token"], before.expires_at) != (
        after["access_token"],
        after.expires_at,
    )
    return changed and after.expires_at > time.time()
