"""Whether the server works, how busy it is, and how to sign in to it."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from kemory import __version__
from kemory.errors import KemoryError, NotFound, Unavailable
from kemory.server import failures, mcp, metrics
from kemory.server.calls import Caller
from kemory.vault.interface import Json

router = APIRouter(tags=["server"])


@router.get("/health/live")
async def live() -> Json:
    return {"status": "ok"}


@router.get("/health/ready")
def ready(request: Request) -> Json:
    """503 unless the database answers."""
    try:
        with request.app.state.store.database() as database:
            database.value("SELECT max(version) FROM server_format")
    except KemoryError as error:
        raise Unavailable from error
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus(_: Caller) -> Response:
    """For any key, even one that can only read."""
    return Response(metrics.report(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/api/v1/server")
async def about(request: Request) -> Json:
    options = request.app.state.options
    return {
        "edition": "self-hosted",
        "version": __version__,
        "issuer": options.issuer,
        "client_id": options.client_id,
    }


@router.get(failures.RESOURCE_METADATA + "{resource:path}", include_in_schema=False)
async def protected_resource(request: Request, resource: str) -> Json:
    """RFC 9728: how an MCP client finds the team's provider."""
    issuer = request.app.state.options.issuer
    if not issuer or resource not in ("", *mcp.PATHS):
        raise NotFound("There is no sign-in provider for that here. Use an API key.")
    return {
        "resource": failures.public_url(request) + resource,
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    }
