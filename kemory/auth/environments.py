"""The vaults that this machine knows by name, and which one a command means."""

import os

from kemory import files, paths, reading
from kemory.errors import MEND, KemoryError

EMBEDDED = "embedded"
_HOSTED_ISSUER = "https://accounts.sekondbrain.ai/realms/s9n"


class Environment:
    def __init__(
        self, name: str, server_name: str, url: str = "", issuer: str = "", dashboard_url: str = ""
    ) -> None:
        self.name = name
        self.server_name = server_name  # What clients call our MCP entry.
        self.url = url
        self.issuer = issuer
        self.dashboard_url = dashboard_url

    @property
    def is_embedded(self) -> bool:
        return self.name == EMBEDDED

    @property
    def login_command(self) -> str:
        return f"kemory login --env {self.name}"


BUILT_IN = {
    environment.name: environment
    for environment in (
        Environment(EMBEDDED, "kemory"),
        Environment(
            "prod",
            "kemory",
            "https://api.kemory.s9n.ai",
            _HOSTED_ISSUER,
            "https://kemory.sekondbrain.ai",
        ),
        Environment(
            "india",
            "kemory-india",
            "https://api.kemory.in.sekondbrain.ai",
            _HOSTED_ISSUER,
            "https://kemory.in.sekondbrain.ai",
        ),
        Environment(
            "local",
            "kemory-local",
            "http://localhost:8100",
            "http://localhost:8888/realms/s9n-mvp",
            "http://localhost:3011",
        ),
    )
}


def choose(flag: str | None = None) -> Environment:
    name = (flag or os.environ.get("KEMORY_ENV") or _default_name()).strip().lower()
    if name in BUILT_IN:
        return BUILT_IN[name]
    environments = known()
    if name not in environments:
        raise KemoryError(f"Unknown environment {name!r}. Choose from: {', '.join(environments)}.")
    return environments[name]


def make_default(environment: Environment) -> None:
    """Have later commands use this environment unless they name another."""
    paths.private_folder()
    files.write_atomic(paths.state("default-env"), f"{environment.name}\n".encode())


def known() -> dict[str, Environment]:
    added = {
        name.lower(): Environment(
            name.lower(),
            profile.get("server_name") or f"kemory-{name.lower()}",
            profile.get("kemory_url") or "",
            profile.get("issuer") or "",
            profile.get("dashboard_url") or "",
        )
        for name, profile in read_profiles().items()
    }
    return BUILT_IN | {name: added[name] for name in sorted(added) if name not in BUILT_IN}


def profiles_path() -> str:
    return os.environ.get("KEMORY_ENVIRONMENTS_FILE") or paths.state("environments.json")


def read_profiles() -> dict[str, dict[str, str]]:
    path = profiles_path()
    try:
        profiles = reading.json_value(path)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise KemoryError(f"{path} is not valid JSON ({error}). {MEND}") from error
    if not isinstance(profiles, dict) or not all(isinstance(p, dict) for p in profiles.values()):
        raise KemoryError(f'{path} must look like {{"name": {{"kemory_url": "https://…"}}}}.')
    for name, profile in profiles.items():
        for key in ("server_name", "kemory_url", "issuer", "dashboard_url"):
            value = profile.get(key) or ""
            if not (isinstance(value, str) and value.strip().isprintable()):
                raise KemoryError(f"{path}: the {key} of {name!r} must be plain text, in quotes.")
            if value:
                profile[key] = value.strip()
    return profiles


def last_used() -> str:
    """The name that `make_default` saved, or "" before the first connect or login."""
    try:
        with open(paths.state("default-env"), encoding="utf-8-sig", errors="replace") as file:
            return file.read(reading.MAX_BYTES).strip()
    except FileNotFoundError:
        return ""


def _default_name() -> str:
    last = last_used()
    # A key for the user's own server must not go to the hosted one.
    is_key_for_hosted = os.environ.get("KEMORY_API_KEY") and last in ("", EMBEDDED)
    if os.environ.get("KEMORY_URL") or is_key_for_hosted:
        return "prod"
    return last or ("prod" if os.path.exists(paths.state("credentials-prod")) else EMBEDDED)
