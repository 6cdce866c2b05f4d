"""What every request passes, in order: its origin, who sent it, their rate, and its size."""

import re
import time
from functools import partial
from http import HTTPMethod

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kemory import __version__
from kemory.errors import Forbidden, SignedOut
from kemory.server import failures, limits, mcp, metrics
from kemory.server.logs import log
from kemory.server.options import Options
from kemory.vault.access import Viewer

# Every other path needs a key or a token, whatever its route declares.
_PUBLIC = ("/api/v1/server", "/openapi.json")
_PUBLIC_FOLDERS = ("/health/", "/.well-known/")
_IMPORT = "/api/v1/own/import"
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_CALLER_LEFT = 499


class Gate:
    def __init__(self, app: ASGIApp, options: Options) -> None:
        self._app = app
        self._options = options
        self._users = limits.Rate("user", options.rate)
        self._failures = limits.Rate("authentication", options.failure_rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started, status = Request(scope, receive), time.perf_counter(), 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(
                    {"X-Kemory-Server": __version__, "Cache-Control": "no-store"}
                )
            await send(message)

        try:
            await self._app(scope, await self._admit(request), send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status:  # Too late to say so. Breaking off shows that the reply is not whole.
                raise
            await failures.reply(request, error)(scope, receive, send_marked)
        finally:
            _note(scope, status or _CALLER_LEFT, time.perf_counter() - started)
        return None

    async def _admit(self, request: Request) -> Receive:
        origin, path = request.headers.get("origin"), request.scope["path"]
        if origin is not None and not self._allows(origin.lower(), request):
            raise Forbidden("Pages from that origin may not call this server: see --allow-origin.")
        limit = self._options.max_body
        if path not in _PUBLIC and not path.startswith(_PUBLIC_FOLDERS):
            request.state.viewer = viewer = await self._authenticate(request)
            self._users.count(viewer.user)
            if path == _IMPORT and viewer.may_write:
                limit = self._options.max_import
        return await limits.with_body_read(request, limit)

    def _allows(self, origin: str, request: Request) -> bool:
        """Its own origin counts only on loopback: anyone can point another name at this server."""
        host = request.headers.get("host", "").lower()
        is_own = origin == f"http://{host}" and _LOOPBACK.fullmatch(host)
        return bool(is_own) or origin in self._options.origins

    async def _authenticate(self, request: Request) -> Viewer:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        secret = request.headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")
        org = request.headers.get("x-organization-id") or None
        try:
            if not secret.strip():
                raise SignedOut("Send an API key as X-API-Key or as a bearer, or sign in.")
            authenticate = partial(
                request.app.state.authenticator.authenticate, secret.strip(), org
            )
            request.state.authenticate = authenticate  # A stream asks again as it goes.
            viewer: Viewer = await run_in_threadpool(authenticate)
        except SignedOut:
            # Only failures are turned away, or one stale key would lock out a whole office.
            self._failures.count(request.client.host if request.client else "")
            raise
        return viewer


def _note(scope: Scope, status: int, seconds: float) -> None:
    """By the route's pattern: the path itself may name a namespace."""
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
    unrouted = scope["path"] if scope["path"] in mcp.PATHS else "-"
    route = str(getattr(scope.get("route"), "path", unrouted))
    metrics.note_request(method, route, status, seconds)
    if status >= 400 or not route.startswith(("/health/", "/metrics")):
        log.info("%s %s %d %.0fms", method, route, status, seconds * 1000)
