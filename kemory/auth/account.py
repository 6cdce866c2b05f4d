"""Who is signed in, and where. Hooks ask this, so it needs no keyring and no network."""

import os

from kemory import paths
from kemory.auth import cells, credentials
from kemory.auth.credentials import Credentials
from kemory.auth.environments import Environment


class Account:
    """`id` is file-name-safe and not secret. It outlasts refreshes, logins and residency moves."""

    def __init__(self, environment: str, url: str, id: str, org: str, signed_in: bool) -> None:
        self.environment = environment
        self.url = url
        self.id = id
        self.org = org
        self.signed_in = signed_in


def current(environment: Environment) -> Account:
    """When signed out, `id` and `org` are the last account's, or empty if there never was one."""
    return of(environment, credentials.load(environment))


def of(environment: Environment, saved: Credentials | None) -> Account:
    """`current`, for credentials that are loaded already."""
    url = url_override() or (saved and saved.url) or environment.url.rstrip("/")
    if key := credentials.key_from_variable():
        return Account(environment.name, url, _key_id(fingerprint(key), url), "", True)
    if saved:
        return Account(environment.name, url, saved_id(saved), _org(saved), True)
    last = last_signed_in(environment)
    return Account(environment.name, url, last["id"], _org(last), False)


def url_override() -> str:
    return os.environ.get("KEMORY_URL", "").strip().rstrip("/")


def saved_id(saved: Credentials) -> str:
    if saved.is_key:
        return _key_id(saved["fingerprint"] or fingerprint(saved.plain_secret), saved.url)
    subject = credentials.claims(saved["access_token"]).get("sub")
    person = subject or saved["subject"] or saved["email"].lower() or saved["login_id"]
    return "user-" + digest(f"{saved['issuer'].rstrip('/')} {person}")


def fingerprint(key: str) -> str:
    import hashlib

    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]


def keep_as_last(environment: Environment, saved: Credentials) -> None:
    """So that what is captured while signed out waits for this account, and no other."""
    kept = {name: saved[name] for name in ("active_org_id", "org_id")}
    credentials.write_object(_last_path(environment), kept | {"id": saved_id(saved)})


def last_signed_in(environment: Environment) -> Credentials:
    """The `id`, `active_org_id` and `org_id` that `keep_as_last` kept."""
    return Credentials(credentials.read_object(_last_path(environment)))


def _last_path(environment: Environment) -> str:
    return paths.state(f"last-account-{environment.name}")


def _org(saved: Credentials) -> str:
    return saved["active_org_id"] or saved["org_id"]


def _key_id(key_fingerprint: str, url: str) -> str:
    # Two servers can have the same key, but the hosted cells are one service.
    return "key-" + digest(f"{key_fingerprint} {'' if cells.is_known_cell(url) else url}")


def digest(text: str) -> str:
    """64-bit FNV-1a: hashlib is too slow an import for hooks, and this hides nothing."""
    value = 0xCBF29CE484222325
    for byte in text.encode(errors="replace"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"
