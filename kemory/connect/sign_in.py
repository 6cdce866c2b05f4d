"""Signing in and out, and choosing an organisation."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from kemory.auth import (
    account,
    cells,
    credentials,
    environments,
    lock,
    own_servers,
    sealing,
    tokens,
    urls,
)
from kemory.auth import issuer as issuers
from kemory.auth.credentials import Credentials
from kemory.auth.device_flow import Code
from kemory.auth.device_flow import run as run_device_flow
from kemory.auth.environments import Environment
from kemory.auth.os_keyring import KeyringFailed, NoKeyring
from kemory.errors import KemoryError, NotFound, SignedOut, UsageError
from kemory.vault import background, cache
from kemory.vault.connection import Connection

_YEAR = 365 * 24 * 3600


@dataclass
class SignedIn:
    env: str
    url: str = ""
    email: str = ""
    org_id: str = ""
    org_name: str = ""
    organisations: int = 0
    credentials: str = ""
    not_encrypted: str = ""  # Why, if the secret is in the file as it is.
    not_checked: str = ""  # Why, if the vault did not confirm the sign-in.


def vault_url(environment: Environment) -> str:
    url = account.url_override() or environment.url.rstrip("/")
    urls.require_secure(url)
    return url


def find_issuer(environment: Environment) -> str:
    """Empty if the vault takes only API keys."""
    url = vault_url(environment)
    if given := os.environ.get("KEMORY_OIDC_ISSUER", "").strip() or environment.issuer:
        return given
    about = own_servers.ask(url)
    named = issuers.text(about, "issuer") if about else issuers.named_by(url)
    hosted = urls.origin(environments.BUILT_IN["prod"].issuer)
    if named and urls.origin(named) == hosted and not cells.is_known_cell(url):
        raise KemoryError(
            f"{url} asks for your hosted Kemory sign-in, which would open your hosted vault to it. "
            f"If you trust it, run `kemory envs add {environment.name} {url} --issuer {named}`."
        )
    return named


def with_browser(
    environment: Environment, issuer_url: str, show: Callable[[Code], None]
) -> SignedIn:
    client_id = os.environ.get("KEMORY_CLI_CLIENT_ID") or _client_id(vault_url(environment))
    with issuers.Issuer(issuer_url, client_id) as issuer:
        grant = run_device_flow(issuer, show)
    claims = credentials.claims(grant.id_token) | credentials.claims(grant.access_token)
    fresh = _blank(environment).changed(
        access_token=grant.access_token,
        refresh_token=grant.refresh_token,
        expires_at=grant.expires_at,
        issuer=issuer.url,
        client_id=client_id,
        email=issuers.text(claims, "email"),
        org_id=issuers.text(claims, "org_id"),
        subject=issuers.text(claims, "sub"),
        login_id=secrets.token_hex(8),  # Tells people apart if nothing else names them.
    )
    done = SignedIn(environment.name, email=fresh["email"])
    earlier_org = _store(environment, fresh, done)
    with _variables(KEMORY_API_KEY=""):
        try:
            found = _introduce(environment, done, earlier_org)
        except SignedOut:
            log_out(environment)
            raise
        except KeyboardInterrupt:  # The earlier sign-in is replaced already, so finish this one.
            found, done.not_checked = {}, "The check was interrupted."
    tokens.update(environment, **found)
    return _finish(environment, done)


def with_key(environment: Environment, key: str) -> SignedIn:
    """A key that the vault refuses is not saved."""
    done, url = SignedIn(environment.name), vault_url(environment)
    with _variables(KEMORY_API_KEY=key, KEMORY_URL=url):
        found = _introduce(environment, done, "")
    fresh = _blank(environment).changed(
        access_token=key,
        expires_at=time.time() + _YEAR,
        issuer=credentials.KEY_ISSUER,
        client_id=credentials.KEY_ISSUER,
        email=found.get("email", ""),
        kemory_url=found.get("kemory_url", url),
    )
    _store(environment, fresh, done)
    return _finish(environment, done)


def log_out(environment: Environment) -> dict[str, Any]:
    """Revokes first, so that a logout that is interrupted can be run again."""
    done: dict[str, Any] = {"env": environment.name, "revoked": False}
    saved = credentials.load(environment)
    try:
        if saved and not saved.is_key:
            _revoke(environment, saved)
            done["revoked"] = True
    except KemoryError as error:
        done["not_revoked"] = str(error)
    with lock.held(environment.name):
        if saved:
            account.keep_as_last(environment, saved)
            if environment.name == "prod" and not environments.last_used():
                # The file alone made it the default, and memories must not change vaults unasked.
                environments.make_default(environment)
        credentials.delete(environment)
    cache.clear(environment.name)
    return done | {"was_signed_in": bool(saved)}


def _revoke(environment: Environment, saved: Credentials) -> None:
    sealing.secret(environment, saved)  # Any wait for the keyring happens outside the lock.
    with lock.held(environment.name):  # Or a refresh could replace the token meanwhile.
        saved = credentials.load(environment) or saved
        with issuers.Issuer(saved["issuer"], saved["client_id"]) as issuer:
            issuer.revoke(sealing.secret(environment, saved) or saved["access_token"])


def who(environment: Environment, command: str, org: str | None = None) -> dict[str, Any]:
    with closing(Connection(environment, command=command, org=org)) as connection:
        return _me(connection)


def organisations(environment: Environment, command: str) -> list[dict[str, Any]]:
    # With no selection, so that someone who was removed from theirs can still choose another.
    with closing(Connection(environment, command=command, org="")) as connection:
        rows = _organisations(connection)
    chosen = account.current(environment).org
    return [row | {"active": row["org_id"] == chosen} for row in rows] if chosen else rows


def use(environment: Environment, wanted: str | None) -> dict[str, Any]:
    """Select an organisation, or the account's own for None, once the vault has accepted it."""
    if credentials.key_from_variable():
        raise UsageError("KEMORY_API_KEY decides the organisation. Unset it to choose another.")
    org = _match(organisations(environment, "use"), wanted) if wanted else ""
    me = who(environment, "use", org)
    tokens.update(environment, active_org_id=org)
    background.wake(environment)
    return me


def _client_id(url: str) -> str:
    try:
        named = issuers.text(own_servers.ask(url), "client_id")
    except KemoryError:
        named = ""  # Signing in needs only the issuer.
    return named or "kemory-cli"


def _match(rows: list[dict[str, Any]], wanted: str) -> str:
    wanted = wanted.strip().casefold()
    names = {row["org_id"]: issuers.text(row, "name").casefold() for row in rows}
    found = (
        [id for id in names if id.casefold() == wanted]
        or [id for id, name in names.items() if name == wanted]
        or [id for id in names if id.casefold().startswith(wanted)]
        or [id for id, name in names.items() if name.startswith(wanted)]
    )
    if not found:
        raise NotFound(f"You are in no organisation {wanted!r}. `kemory orgs` lists yours.")
    if len(found) > 1:
        raise UsageError(f"{wanted!r} could be {' or '.join(found)}. Give the id.")
    return str(found[0])


def _blank(environment: Environment) -> Credentials:
    unset = dict.fromkeys(("refresh_token", "email", "org_id", "active_org_id"), "")
    place = {"env": environment.name, "kemory_url": vault_url(environment)}
    return Credentials({**unset, **place, "version": credentials.PLAIN, "writer": "kemory-python"})


def _store(environment: Environment, fresh: Credentials, done: SignedIn) -> str:
    """Gives the organisation that this same account had selected before."""
    old = credentials.load(environment)
    before = old.changed(id=account.saved_id(old)) if old else account.last_signed_in(environment)
    if before["id"] == account.saved_id(fresh):
        kept = {name: before[name] or fresh[name] for name in ("org_id", "active_org_id")}
        fresh = fresh.changed(**kept)
    if old and not old["writer"]:
        fresh = fresh.changed(writer="")
        done.not_encrypted = "kemory 0.19.0 shares that file; to encrypt it, log out and in"
    else:
        try:
            fresh = sealing.seal(fresh)
        except NoKeyring:
            done.not_encrypted = "no OS keyring was found"
        except KeyringFailed as error:
            done.not_encrypted = f"the OS keyring {error.cause}; once it works, log in again"
    with lock.held(environment.name):
        credentials.save(environment, fresh)
    return fresh["active_org_id"]


def _introduce(environment: Environment, done: SignedIn, earlier_org: str) -> dict[str, str]:
    """Ask the vault who this is. Gives the fields to save, which are none if it is down."""
    with closing(Connection(environment, command="login", org="")) as connection:
        try:
            connection.find_home_cell()
            me = _me(connection)
        except SignedOut:
            raise
        except KemoryError as error:
            done.not_checked = str(error)
            return {}
        done.email, done.org_name = issuers.text(me, "email"), issuers.text(me, "org_name")
        done.org_id = issuers.text(me, "org_id")
        found = {"email": done.email, "org_id": done.org_id, "kemory_url": connection.url}
        found = {name: value for name, value in found.items() if value}
        try:
            names = {row["org_id"]: issuers.text(row, "name") for row in _organisations(connection)}
        except KemoryError:
            return found
    active = next(iter(names)) if len(names) == 1 else earlier_org if earlier_org in names else ""
    done.organisations = len(names)
    if active:
        done.org_id, done.org_name = active, names[active]
    return found | {"active_org_id": active}


def _finish(environment: Environment, done: SignedIn) -> SignedIn:
    done.url, done.credentials = account.current(environment).url, credentials.path(environment)
    environments.make_default(environment)
    background.wake(environment)
    return done


def _me(connection: Connection) -> dict[str, Any]:
    me = connection.json("GET", "/api/v1/me")
    if not isinstance(me, dict):
        raise KemoryError(f"{connection.url} does not answer like a vault. See `kemory envs`.")
    return me


def _organisations(connection: Connection) -> list[dict[str, Any]]:
    rows = connection.json("GET", "/api/v1/me/orgs")
    if not isinstance(rows, list):
        raise KemoryError(f"{connection.url} does not answer like a vault. See `kemory envs`.")
    return [row for row in rows if isinstance(row, dict) and issuers.text(row, "org_id")]


@contextmanager
def _variables(**values: str) -> Iterator[None]:
    """These outrank the file, so they decide which credentials a check is made with."""
    before = {name: os.environ.get(name, "") for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.update(before)
