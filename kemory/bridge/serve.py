"""`kemory mcp serve`: JSON-RPC on stdin and stdout, one message a line."""

import json
import sys
from collections.abc import Iterator
from typing import BinaryIO

from kemory.auth import environments
from kemory.bridge import protocol
from kemory.bridge.local import LocalBackend
from kemory.bridge.protocol import RpcError
from kemory.errors import KemoryError
from kemory.vault.interface import Json

MAX_MESSAGE_BYTES = 16 << 20


def serve(environment_name: str | None) -> int:
    try:
        backend = LocalBackend(environments.choose(environment_name))
    except KemoryError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_code
    session = Session(backend, sys.stdout.buffer)
    sys.stdout = sys.stderr  # A stray print must not corrupt the protocol.
    try:
        for line in _lines(sys.stdin.buffer):
            session.receive(line)
    except (BrokenPipeError, KeyboardInterrupt):
        pass
    finally:
        backend.close()
    return 0


class Session:
    def __init__(self, backend: LocalBackend, out: BinaryIO) -> None:
        self._backend = backend
        self._out = out
        self._client: Json = {}

    def receive(self, line: bytes) -> None:
        try:
            message = _parse(line)
        except RpcError as error:
            self._send({"id": None, "error": error.error})
            return
        is_response = "result" in message or "error" in message
        if "id" in message and not is_response:
            self._send({"id": message["id"], **self._outcome(message)})

    def _outcome(self, request: Json) -> Json:
        try:
            return {"result": self._result(request.get("method"), request.get("params") or {})}
        except RpcError as error:
            return {"error": error.error}
        except Exception as error:  # One bad request must not take the others' tools away.
            return {"error": RpcError(protocol.INTERNAL_ERROR, repr(error)).error}

    def _result(self, method: object, params: object) -> Json:
        if not isinstance(method, str):
            raise RpcError(protocol.INVALID_REQUEST, "A request needs a method")
        if not isinstance(params, dict):
            raise RpcError(protocol.INVALID_PARAMS, "params must be an object")
        modern = method != "initialize" and protocol.is_modern(params)
        self._client = protocol.client_info(params) or self._client
        if method in ("initialize", "server/discover"):
            result = protocol.opening(method, params) | self._backend.introduce(self._client)
        elif method == "ping":
            result = {}
        else:
            result = self._backend.answer(method, params, self._client)
        wants_modern = modern or method == "server/discover"
        return protocol.as_modern(method, result) if wants_modern else result

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":"))
        self._out.write(line.encode() + b"\n")
        self._out.flush()


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Each line that is not blank. Of one past the limit, only enough to tell that it is."""
    while line := stream.readline(MAX_MESSAGE_BYTES + 1):
        rest = line
        while len(rest) > MAX_MESSAGE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_MESSAGE_BYTES + 1)
        if not line.isspace():
            yield line


def _parse(line: bytes) -> Json:
    if len(line) > MAX_MESSAGE_BYTES:
        raise RpcError(protocol.INVALID_REQUEST, f"A message may have {MAX_MESSAGE_BYTES:,} bytes")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        raise RpcError(protocol.PARSE_ERROR, "Parse error") from None
    if not isinstance(message, dict):
        raise RpcError(protocol.INVALID_REQUEST, "A message must be one JSON object")
    return message
