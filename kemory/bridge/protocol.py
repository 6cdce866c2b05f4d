"""The two eras of MCP: opening with `initialize`, or with `_meta` on each request."""

from kemory import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Json

LEGACY_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MODERN_VERSIONS = ("2026-07-28",)
SERVER_INFO = {"name": "kemory", "version": __version__}
META = "io.modelcontextprotocol/"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
LEGACY_RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.error: Json = {"code": code, "message": message} | ({"data": data} if data else {})


def is_modern(params: Json) -> bool:
    """Whether a request is of the modern era. Raises if it is, but we cannot serve it."""
    meta = meta_of(params)
    version = meta.get(META + "protocolVersion")
    if version is None:
        return False
    if version not in MODERN_VERSIONS:
        versions = {"supported": [*MODERN_VERSIONS, *LEGACY_VERSIONS], "requested": str(version)}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    if META + "clientCapabilities" not in meta:
        raise RpcError(INVALID_PARAMS, f"_meta lacks {META}clientCapabilities")
    return True


def client_info(params: Json) -> Json:
    info = params.get("clientInfo") or meta_of(params).get(META + "clientInfo")
    return info if isinstance(info, dict) else {}


def opening(method: str, params: Json) -> Json:
    """The part of the answer to `initialize` or `server/discover` that settles the version."""
    if method == "server/discover":
        return {"supportedVersions": [*MODERN_VERSIONS, *LEGACY_VERSIONS]}
    asked = params.get("protocolVersion")
    version = asked if asked in LEGACY_VERSIONS else LEGACY_VERSIONS[0]
    return {"protocolVersion": version, "serverInfo": SERVER_INFO}


def as_modern(method: str, result: Json) -> Json:
    cacheable = method.endswith("/list") or method in ("server/discover", "resources/read")
    cache = {"ttlMs": 0, "cacheScope": "private"} if cacheable else {}
    meta = meta_of(result) | {META + "serverInfo": SERVER_INFO}
    return {"resultType": "complete", **cache, **result, "_meta": meta}


def as_modern_error(error: Json) -> Json:
    is_renumbered = error["code"] == LEGACY_RESOURCE_NOT_FOUND
    return error | {"code": INVALID_PARAMS} if is_renumbered else error


def no_such_method(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")


def tool_call(params: Json) -> tuple[str, Json]:
    """The name and arguments of a `tools/call`."""
    name, arguments = params.get("name"), params.get("arguments") or {}
    if not isinstance(name, str):
        raise RpcError(INVALID_PARAMS, f"Unknown tool: {name}")
    if not isinstance(arguments, dict):
        raise RpcError(INVALID_PARAMS, "arguments must be an object")
    return name, arguments


def tool_failure(message: str) -> Json:
    """A failure that the model gets to read, unlike a JSON-RPC error."""
    return {"content": [{"type": "text", "text": message}], "isError": True}


def meta_of(holder: Json) -> Json:
    meta = holder.get("_meta")
    return meta if isinstance(meta, dict) else {}
