"""Every request to a remote vault: its headers, its credentials, and when it is repeated."""

import os
import threading
import time

from kemory import __version__
from kemory.auth import account, cells, own_servers
from kemory.auth.credentials import load as load_credentials
from kemory.errors import KemoryError, Unreachable
from kemory.vault import refusals, residency
from kemory.vault.refusals import MaybeArrived

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    import httpx

    from kemory.auth.account import Account
    from kemory.auth.environments import Environment

__all__ = ["Connection", "MaybeArrived"]

CONNECT_TIMEOUT = 10
KEEP_ALIVE = 55  # Seconds; many load balancers drop a connection that is idle for a minute.
MAX_WAIT = 5  # Seconds that one request may spend obeying Retry-After.
MAX_WAITS = 2


class Connection:
    """Safe to share between threads. Credentials are read anew for each request."""

    def __init__(
        self,
        environment: Environment,
        *,
        command: str = "",
        client: str = "cli",
        org: str | None = None,
        only_as: Account | None = None,
    ) -> None:
        """`org` replaces the selected one. With `only_as`, any other sign-in raises SignedOut."""
        self.environment = environment
        self._org = org
        self._only_as = only_as
        self._headers = {
            "User-Agent": f"kemory-cli/{__version__}",
            "X-Kemory-Client": f"{client}/{__version__} ({_platform()})",
            "X-Kemory-Command": command,
        }
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._moved: dict[str, str] = {}  # An API key has no file to save its home cell in.
        self._is_community: dict[str, bool] = {}

    @property
    def url(self) -> str:
        url = account.current(self.environment).url.rstrip("/")
        return self._moved.get(url, url)

    def send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 10,
        stream: bool = False,
        writes: bool | None = None,
    ) -> httpx.Response:
        """The response, whatever its status but 401. `writes` is true by default unless for GET.

        With `stream`, a successful response's body is still to be read, and the caller closes it.
        """
        writes = method != "GET" if writes is None else writes
        url = self.url
        credentials = self._credentials(url)
        renewed = moved = False
        waits: list[float] = []
        while True:
            sent = self._all_headers(credentials, headers)
            request = self._request(method, url + path, body, params, sent, timeout)
            response = self._exchange(request, stream=stream, writes=writes)
            # A failure without the header may be a proxy's, which says nothing of what is behind.
            if (is_own := own_servers.HEADER in response.headers) or response.is_success:
                own_servers.note(url, is_own)
            if response.status_code == 401:
                rejected = credentials
                if not renewed:
                    credentials = self._credentials(url, rejected)
                if credentials == rejected:
                    raise refusals.error_for(response, advice=self._sign_in_advice(response))
                renewed = True
            elif not moved and (home := residency.home_after(response, url, self._answers_at)):
                moved, url = True, self._move(url, home)
                credentials = self._credentials(url)
            elif (wait := _wait_before_repeat(response, writes, waits, timeout)) is not None:
                waits.append(wait)
                time.sleep(wait)
            else:
                return response

    def json(
        self,
        method: str,
        path: str,
        body: object = None,
        params: Mapping[str, Any] | None = None,
        **same: Any,
    ) -> Any:
        """A successful response's body, or None if it has none. Errors carry `.status`."""
        response = self.send(method, path, body=body, params=params, **same)
        writes = method != "GET" if same.get("writes") is None else same["writes"]
        if not response.is_success:
            raise refusals.error_for(response, writes=writes)
        if method == "DELETE" and not response.content:
            return None
        try:
            return response.json()
        except ValueError, RecursionError:
            raise refusals.not_json(response, writes=writes) from None

    def find_home_cell(self) -> None:
        """Move to the region that holds this organisation's data. On any failure, stay."""
        url = self.url
        if not residency.can_move_from(url) or self._is_guest():
            return
        try:
            cell = self.json("GET", "/api/v1/residency/cell", timeout=5)
            if home := residency.home_in(cell):
                self._move(url, home)
        except KemoryError:
            pass  # A request that reaches the wrong region is refused, and moves us then.

    def find_out_if_own(self, timeout: float = 10) -> None:
        """Afterwards `own_servers` knows. Raises if the vault cannot say just now."""
        response = self.send("GET", own_servers.ABOUT, timeout=timeout)
        if own_servers.HEADER not in response.headers:
            # Only these may be a gateway's, in front of ours. Any other is another vault's answer.
            if response.status_code in (429, 502, 503, 504):
                raise refusals.error_for(response)
            own_servers.note(self.url, False)

    def is_community(self) -> bool:
        url = self.url
        if cells.is_known_cell(url) or own_servers.is_at(url):
            return False
        if url not in self._is_community:
            response = self.send("GET", "/api/v1/community/settings")
            if response.status_code == 429 or response.is_server_error:
                raise refusals.error_for(response)
            edition = refusals.detail(response).get("edition")
            self._is_community[url] = response.is_success and edition == "community"
        return self._is_community[url]

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None

    def _kept_client(self) -> httpx.Client:
        import httpx

        from kemory.auth import reply_limit

        with self._lock:
            if self._client is None:
                self._client = reply_limit.client(limits=httpx.Limits(keepalive_expiry=KEEP_ALIVE))
            return self._client

    def _credentials(self, url: str, rejected: dict[str, str] | None = None) -> dict[str, str]:
        from kemory.auth import tokens

        return tokens.auth_headers(self.environment, url, rejected=rejected, only_as=self._only_as)

    def _all_headers(
        self, credentials: Mapping[str, str], extra: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        headers = {**self._headers, **(extra or {}), **credentials}
        if self._org is not None:
            headers["X-Organization-ID"] = self._org
        return {name: value for name, value in headers.items() if value}

    def _request(
        self,
        method: str,
        url: str,
        body: object,
        params: Mapping[str, Any] | None,
        headers: dict[str, str],
        timeout: float,
    ) -> httpx.Request:
        import json

        import httpx

        content = None
        if body is not None or method in ("POST", "PUT"):
            written = json.dumps({} if body is None else body, ensure_ascii=False)
            content = written.encode(errors="replace")
            headers = {"Content-Type": "application/json"} | headers
        limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        try:
            return self._kept_client().build_request(
                method, url, content=content, params=params, headers=headers, timeout=limits
            )
        except httpx.InvalidURL as error:
            raise KemoryError(f"The vault's URL is wrong ({error}). See `kemory envs`.") from None

    def _exchange(self, request: httpx.Request, *, stream: bool, writes: bool) -> httpx.Response:
        import httpx

        try:
            response = self._kept_client().send(request, stream=stream)
            if not response.is_success:
                try:
                    response.read()
                finally:
                    response.close()
            return response
        except httpx.RequestError as error:
            raise refusals.no_answer(error, writes=writes) from None

    def _is_guest(self) -> bool:
        """Whether another organisation is selected than the token's, whose cell we would get."""
        saved = load_credentials(self.environment)
        org = self._org or account.of(self.environment, saved).org
        return bool(saved and org and saved["org_id"] not in ("", org))

    def _answers_at(self, url: str) -> bool:
        headers = self._all_headers(self._credentials(url))
        request = self._request("GET", f"{url}/api/v1/me", None, None, headers, 5)
        try:
            return self._exchange(request, stream=False, writes=False).is_success
        except Unreachable:
            return False

    def _move(self, url: str, home: str) -> str:
        import sys

        from kemory.auth import tokens

        tokens.move_home(self.environment, home)
        self._moved = {url: home}
        print(f"This organisation's data is at {home}: using that region.", file=sys.stderr)
        return home

    def _sign_in_advice(self, response: httpx.Response) -> str:
        login = self.environment.login_command
        if refusals.detail(response).get("error") == "jwt_requires_hosted_kemory":
            return (
                f"A community server takes only its key: set KEMORY_API_KEY, or `{login} --local`."
            )
        if os.environ.get("KEMORY_API_KEY"):
            return "Check the key, typed or in KEMORY_API_KEY: it may be revoked or unapproved."
        return f"Sign in again with `{login}`."


def _wait_before_repeat(
    response: httpx.Response, writes: bool, waits: list[float], timeout: float
) -> float | None:
    # A 429 comes before the request runs. A 503 may come from a proxy, after a write has run.
    if response.status_code not in ((429,) if writes else (429, 503)) or len(waits) == MAX_WAITS:
        return None
    wait = refusals.retry_after(response)
    return wait if wait is not None and sum(waits) + wait <= min(MAX_WAIT, timeout) else None


def _platform() -> str:
    import platform

    machine = platform.machine().lower()
    return f"{platform.system().lower()}; {'arm64' if machine == 'aarch64' else machine}"
