"""Which addresses a secret may be sent to."""

import ipaddress
from urllib.parse import urlsplit

from kemory.errors import KemoryError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> tuple[str, str, int]:
    """Scheme, host and port. Refuses what two URL parsers could read differently."""
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and not {" ", "\\"} & set(url) and "@" not in parts.netloc
        if plain and parts.hostname and parts.scheme in _DEFAULT_PORTS:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    shown = "An address with a user name or password" if "@" in url else repr(url)
    raise KemoryError(f"{shown} is not usable. Give one like https://vault.example.com.")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_secure(url: str) -> None:
    scheme, host, _ = origin(url)
    if scheme != "https" and not is_loopback(host):
        raise KemoryError(
            f"{url} is plain HTTP, which would show your sign-in to the network. "
            "Use https, or a tunnel to localhost."
        )
