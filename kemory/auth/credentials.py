"""The file `credentials-<env>`, which 0.19.0 and its plugin also read and write."""

import binascii
import os

from kemory import files, paths, quick_json, reading
from kemory.auth.environments import BUILT_IN, Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLAIN = 2
# 0.19.0 takes any other version for "signed out". It would otherwise save the file again without
# the keys that it does not know, and the secret with them.
SEALED = 3
KEY_ISSUER = "local"  # What `issuer` and `client_id` say when the file holds an API key.

_REQUIRED = {
    PLAIN: ("access_token", "refresh_token", "issuer", "client_id", "kemory_url"),
    SEALED: ("access_token", "sealed", "issuer", "client_id", "kemory_url"),
}
_RETIRED = {
    "https://api.kemory.sekondbrain.ai": BUILT_IN["prod"].url,
    "https://kemory.prod.apps.s9n.ai": BUILT_IN["prod"].url,
    "https://accounts.prod.apps.s9n.ai/realms/s9n": BUILT_IN["prod"].issuer,
}


class Credentials:
    """The file's fields, unknown ones included."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    def __getitem__(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def changed(self, **fields: object) -> Credentials:
        return Credentials(self.fields | fields)

    @property
    def url(self) -> str:
        return self["kemory_url"].rstrip("/")

    @property
    def expires_at(self) -> float:
        return float(self.fields["expires_at"])

    @property
    def is_sealed(self) -> bool:
        return bool(self.fields["version"] == SEALED)

    @property
    def is_key(self) -> bool:
        return self["issuer"] == KEY_ISSUER or bool(self["api_key"])

    @property
    def plain_secret(self) -> str:
        """The API key or the refresh token, unless it is sealed."""
        return (self["api_key"] or self["access_token"]) if self.is_key else self["refresh_token"]


def path(environment: Environment) -> str:
    return paths.state(f"credentials-{environment.name}")


def load(environment: Environment) -> Credentials | None:
    fields = read_object(path(environment))
    version, expiry = fields.get("version"), fields.get("expires_at")
    is_a_time = isinstance(expiry, int | float) and abs(expiry) < 2**64  # Nor NaN, nor infinity.
    if version not in (PLAIN, SEALED) or not is_a_time:
        return None
    if not all(isinstance(fields.get(name), str) for name in _REQUIRED[version]):
        return None
    for name in ("kemory_url", "issuer"):
        fields[name] = _RETIRED.get(fields[name], fields[name])
    return Credentials(fields)


def save(environment: Environment, saved: Credentials) -> None:
    """Hold `lock.held(environment.name)` from the load that `saved` came from until this ends."""
    if is_damaged(environment):
        files.keep_damaged(path(environment))
    write_object(path(environment), saved.fields)


def delete(environment: Environment) -> None:
    """Damaged and half-written copies too: they may hold a secret that still works."""
    import glob

    files.remove_leftovers(path(environment))
    file = glob.escape(path(environment))
    stem, ending = os.path.splitext(file)
    for found in (*glob.glob(file), *glob.glob(f"{stem}.damaged-*{ending}")):
        os.unlink(found)


def is_damaged(environment: Environment) -> bool:
    return os.path.exists(path(environment)) and not load(environment)


def read_object(file_path: str) -> dict[str, Any]:
    """The first JSON object in a file; empty if there is none."""
    try:
        found = quick_json.loads(reading.text(file_path), ignore_rest=True)
    except FileNotFoundError, ValueError, RecursionError:
        return {}
    return found if isinstance(found, dict) else {}


def write_object(file_path: str, fields: dict[str, Any]) -> None:
    import json

    paths.private_folder()
    files.write_atomic(file_path, json.dumps(fields, indent=2, sort_keys=True).encode())


def key_from_variable() -> str:
    return os.environ.get("KEMORY_API_KEY", "").strip()


def claims(token: str) -> dict[str, Any]:
    """What a JWT says, unverified: good for labels, never for access. Empty for other tokens."""
    try:
        _, payload, _ = token.split(".")
        written = binascii.a2b_base64(payload.replace("-", "+").replace("_", "/") + "==")
        found = quick_json.loads(written.decode())
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
