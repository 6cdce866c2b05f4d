"""The one place where HTTP clients are made."""

import threading
from typing import Any

import httpx

from kemory import __version__
from kemory.auth import urls

_TIMEOUT = 10


def client(**options: Any) -> httpx.Client:
    """An `httpx.Client` that follows no redirect, and uses proxies except for loopback."""
    pool = {"limits": options.pop("limits")} if "limits" in options else {}
    options.setdefault("timeout", _TIMEOUT)
    made = httpx.Client(transport=_Router(pool), follow_redirects=False, **options)
    if made.headers["User-Agent"].startswith("python-httpx"):
        made.headers["User-Agent"] = f"kemory-cli/{__version__}"
    return made


class _Router(httpx.BaseTransport):
    """Makes each origin's transport on first use: loading the trusted certificates is slow."""

    def __init__(self, pool: dict[str, Any]) -> None:
        self._pool = pool
        self._transports: dict[tuple[str, bytes], httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        with self._lock:
            if (url.scheme, url.netloc) not in self._transports:
                self._transports[url.scheme, url.netloc] = self._make(url)
            transport = self._transports[url.scheme, url.netloc]
        return transport.handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def _make(self, url: httpx.URL) -> httpx.HTTPTransport:
        try:
            # Plain HTTP has no certificate to verify.
            return httpx.HTTPTransport(verify=url.scheme != "http", proxy=_proxy(url), **self._pool)
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            advice = "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            raise httpx.ConnectError(f"unusable network settings: {advice}") from error


def _proxy(url: httpx.URL) -> str | None:
    if urls.is_loopback(url.host):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
