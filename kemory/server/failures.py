"""The one place where errors become HTTP replies."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from kemory import errors
from kemory.server.logs import log
from kemory.vault.interface import Json

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_MAX_PROBLEMS = 20


class TooLarge(errors.KemoryError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The request is larger than this server's limit of {limit:,} bytes.")


class TooMany(errors.RateLimited):
    def __init__(self, scope: str, seconds: int) -> None:
        self.scope = scope
        self.seconds = seconds


_STATUSES = {
    errors.UsageError: 400,
    errors.SignedOut: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    TooLarge: 413,
    errors.RateLimited: 429,
    errors.Unavailable: 503,
    errors.Unreachable: 503,
}


def explain(error: Exception) -> tuple[int, str]:
    """The status, and what the caller may be told. The server's own faults are logged."""
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    if status < 500:
        return status, str(error)
    log.error("A request failed.", exc_info=error)
    if status == 503:
        return status, "The server's database or sign-in provider is busy or out of reach."
    return status, "The server failed. Its log says where."


def reply(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problems = [_without_input(problem) for problem in error.errors()[:_MAX_PROBLEMS]]
        return JSONResponse({"detail": problems}, 422)
    if isinstance(error, TooMany):
        detail = {
            "error": "rate_limit_exceeded",
            "scope": error.scope,
            "retry_after_seconds": error.seconds,
        }
        return JSONResponse({"detail": detail}, 429, {"Retry-After": str(error.seconds)})
    status, message = explain(error)
    headers = {401: {"WWW-Authenticate": _challenge(request)}, 503: {"Retry-After": "1"}}
    return JSONResponse({"detail": message}, status, headers.get(status))


def public_url(request: Request) -> str:
    return str(request.app.state.options.public_url or request.base_url).rstrip("/")


def _challenge(request: Request) -> str:
    if not request.app.state.options.issuer:
        return 'Bearer realm="kemory"'
    path = request.scope["path"] if request.scope["path"] in ("/mcp", "/mcp/v1") else ""
    address = f"{public_url(request)}{RESOURCE_METADATA}{path}"
    return f'Bearer realm="kemory", resource_metadata="{address}"'


def _without_input(problem: Json) -> Json:
    # Below a field, the place may be a key that the caller wrote.
    return {"type": problem["type"], "loc": problem["loc"][:2], "msg": problem["msg"]}
