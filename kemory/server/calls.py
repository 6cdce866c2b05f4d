"""What a route asks for: the `Caller`, or a `Call`, which opens the caller's vault."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, cast
from urllib.parse import unquote

from fastapi import Depends, Request, Security
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import BaseModel, Field, ValidationError

from kemory import redaction, text
from kemory.errors import UsageError
from kemory.project import MAX_NAME, Project
from kemory.server import idempotency
from kemory.server.store import Store
from kemory.vault import records
from kemory.vault.access import Viewer
from kemory.vault.embedded import EmbeddedVault

_MAX_AUTHOR = 100
_NO_NUL = r"^[^\x00]*$"


class _ProjectHeader(BaseModel):
    keys: list[Annotated[str, Field(min_length=1, max_length=600, pattern=_NO_NUL)]] = Field(
        min_length=1, max_length=20
    )
    name: str = Field("", max_length=MAX_NAME, pattern=_NO_NUL)


class VaultCall:
    """One request: who made it, from which project."""

    def __init__(self, request: Request, sent: bytes, client_name: str = "") -> None:
        """`sent` is what a repeat of the request must match."""
        headers = request.headers
        self.viewer: Viewer = request.state.viewer
        self.project = _project(headers.get("x-kemory-project"))
        agent = headers.get("user-agent", "").partition("/")[0]
        self.author = _author(unquote(headers.get("x-kemory-author", "")) or client_name or agent)
        self._store: Store = request.app.state.store
        self._key = headers.get("idempotency-key")
        self._sent = sent

    def vault(self) -> AbstractContextManager[EmbeddedVault]:
        return self._store.vault(self.viewer, self.project, self.author)

    def write[Result](self, operation: Callable[[EmbeddedVault], Result]) -> Result:
        """With an `Idempotency-Key`, at most once. The result must be JSON."""
        self.viewer.require_writing()
        with self.vault() as vault:
            if not self._key:
                return operation(vault)
            return cast(
                Result, idempotency.once(vault, self._key, self._sent, lambda: operation(vault))
            )


async def _caller(
    request: Request,
    # For the OpenAPI document alone: the gate has read these headers already.
    _key: Annotated[object, Security(APIKeyHeader(name="X-API-Key", auto_error=False))],
    _bearer: Annotated[object, Security(HTTPBearer(auto_error=False))],
) -> Viewer:
    if request.query_params:
        _refuse_unknown_parameters(request)
    return cast(Viewer, request.state.viewer)


def _refuse_unknown_parameters(request: Request) -> None:
    """On the documented routes, where an ignored filter would pass for an answer."""
    methods = request.app.openapi()["paths"].get(request.scope["route"].path_format, {})
    if documented := methods.get(request.method.lower()):
        known = [one["name"] for one in documented.get("parameters", []) if one["in"] == "query"]
        if request.query_params.keys() - known:
            raise UsageError(f"Unknown query parameter. It takes: {', '.join(known) or 'none'}.")


Caller = Annotated[Viewer, Depends(_caller)]


async def _call(request: Request, _: Caller) -> VaultCall:
    target = (request.method, request.scope["path"], request.scope["query_string"])
    return VaultCall(request, ascii(target).encode() + await request.body())


Call = Annotated[VaultCall, Depends(_call)]


def _project(header: str | None) -> Project:
    if not header:
        return Project("", [records.PERSONAL])
    try:
        given = _ProjectHeader.model_validate_json(unquote(header))
    except ValidationError:
        raise UsageError(
            'X-Kemory-Project must be percent-encoded JSON: {"keys": ["…"], "name": "…"}.'
        ) from None
    return Project("", given.keys, given.name)


def _author(given: str) -> str:
    safe = redaction.redact(text.well_formed(given))
    return text.one_line(safe, _MAX_AUTHOR) or "api"
