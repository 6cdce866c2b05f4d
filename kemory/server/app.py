"""The web application that each worker runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp

from kemory import __version__
from kemory.server import accounts, failures, mcp, shapes
from kemory.server.gate import Gate
from kemory.server.options import handed_over
from kemory.server.routes import account, events, health, memories, overview, own
from kemory.server.store import open_store

_ROUTES = [health, account, own, memories, overview, events]
_DESCRIPTION = """\
Optional request headers:

- `Idempotency-Key`: a write sent again with the same key is done once.
- `X-Organization-ID`: the organisation to act in.
- `X-Kemory-Project`: percent-encoded `{"keys": [...], "name": "..."}`. Without it, reads span
  all projects.
- `X-Kemory-Author`: who a write is credited to.

MCP is at `/mcp/v1` and `/mcp`.
"""


def create() -> FastAPI:
    options = handed_over()
    sessions = mcp.sessions(options.max_body, options.toolsets)
    store = open_store(options.database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(store):
            store.embedding.start()
            async with sessions.run():
                yield

    app = FastAPI(
        title="kemory",
        version=__version__,
        description=_DESCRIPTION,
        responses=shapes.REFUSALS,
        lifespan=lifespan,
        redirect_slashes=False,
        docs_url=None,  # These pages load scripts from elsewhere.
        redoc_url=None,
    )
    app.state.options = options
    app.state.store = store
    app.state.authenticator = accounts.Authenticator(
        store, options.issuer, options.audience, options.client_id, options.email_domains
    )
    app.add_middleware(Gate, options=options)
    app.add_exception_handler(RequestValidationError, failures.reply)
    for routes in _ROUTES:
        app.include_router(routes.router)
    for path in mcp.PATHS:
        app.add_route(path, StreamableHTTPASGIApp(sessions))  # type: ignore[arg-type]
    return app
