"""The code tools over loopback HTTP, for programs without MCP."""

import glob
import hmac
import json
import os
import secrets
import socket
import threading
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from kemory import files, paths, text
from kemory.errors import Forbidden, KemoryError, NotFound, SignedOut, UsageError
from kemory.toolsets.code import store
from kemory.toolsets.code.tools import toolset
from kemory.vault.interface import Json, Vault

HOST = "127.0.0.1"
MAX_BODY = 100_000
_TOOLS = {f"/{tool.operation.__name__}": tool for tool in toolset.tools}
_STATUSES = {
    "usage": 400,
    "signed_out": 401,
    "forbidden": 403,
    "not_found": 404,
    "unavailable": 503,
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise KemoryError(
            f"Cannot listen on port {port}: {cause}. Choose another --port."
        ) from None


def new_token(port: int) -> tuple[str, str]:
    """The token, and the private file that holds it. Never reused: others can take a free port."""
    token = secrets.token_urlsafe(32)
    path = os.path.join(paths.private_folder(store.FOLDER), f"token-{port}")
    files.write_atomic(path, token.encode())
    _delete_unused_tokens()
    return token, path


def _delete_unused_tokens() -> None:
    """A server that is killed cannot delete its own, but it leaves its port free."""
    for name in glob.glob("token-[0-9]*", root_dir=paths.state(store.FOLDER)):
        with (
            suppress(KemoryError, ValueError, OverflowError),
            listen(int(name.removeprefix("token-"))),
        ):
            files.remove_if_there(paths.state(store.FOLDER, name))


def serve(vault: Vault, listener: socket.socket, token: str) -> None:
    hosts = [f"{name}:{listener.getsockname()[1]}" for name in (HOST, "localhost")]
    one_at_a_time = threading.Lock()

    def ask(path: str, arguments: Json) -> Json:
        with one_at_a_time:
            return _TOOLS[path].run(vault, arguments)

    async def answer(request: Request) -> JSONResponse:
        _admit(request, hosts, token)
        if (path := request.scope["path"]) not in _TOOLS or request.method != "POST":
            raise NotFound(f"POST a JSON object to one of: {', '.join(_TOOLS)}.")
        found = await run_in_threadpool(ask, path, await _arguments(request))
        return JSONResponse(found, headers={"Cache-Control": "no-store"})

    app = Starlette(
        routes=[Route("/{path:path}", answer, methods=["GET", "POST", "OPTIONS"])],
        exception_handlers=dict.fromkeys([KemoryError, OSError, HTTPException], _refusal),
    )
    settings = uvicorn.Config(app, ws="none", log_level="warning", server_header=False)
    uvicorn.Server(settings).run([listener])


def _admit(request: Request, hosts: list[str], token: str) -> None:
    """A web page can reach loopback, also by a name of its own that points here."""
    if request.headers.get("host", "").lower() not in hosts:
        raise Forbidden(f"The Host header must be {hosts[0]}.")
    if "origin" in request.headers:
        raise Forbidden("Web pages may not call this server. Send no Origin header.")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
        raise SignedOut("Send Authorization: Bearer, with the token from the file named at start.")


async def _arguments(request: Request) -> Json:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > MAX_BODY:
            raise UsageError(f"The request is over {MAX_BODY:,} bytes.")
    try:
        arguments = json.loads(body or "{}")
    except ValueError, RecursionError:
        arguments = None
    if not isinstance(arguments, dict):
        raise UsageError('The body must be a JSON object, such as {"query": "retry"}.')
    return arguments


def _refusal(_request: Request, error: Exception) -> JSONResponse:
    code = getattr(error, "code", "error")
    status = _STATUSES.get(code) or getattr(error, "status_code", 500)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    said = {"code": code, "message": text.well_formed(str(error))}
    return JSONResponse({"error": said}, status, headers)
