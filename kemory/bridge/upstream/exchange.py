"""One POST to the vault, and its reply as JSON or as an event stream."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import httpx

from kemory.bridge.backend import Request
from kemory.bridge.protocol import INTERNAL_ERROR, RpcError
from kemory.bridge.upstream.events import event_data
from kemory.errors import Cancelled, KemoryError, Unreachable
from kemory.vault import refusals
from kemory.vault.connection import Connection
from kemory.vault.interface import Json

_ACCEPT = {"Accept": "application/json, text/event-stream"}
_LINGER_S = 2  # How long a stream may stay open after its reply.


class Unanswered(Unreachable):
    """The vault took the request, but its reply holds no answer."""


class Refused(KemoryError):
    """The vault turned the request down before running it."""

    def __init__(self, message: str, status: int, rpc_error: RpcError | None) -> None:
        super().__init__(message)
        self.status = status
        self.rpc_error = rpc_error


@dataclass
class Exchange:
    connection: Connection
    request: Request
    timeout: float
    writes: bool = False

    def post(self, path: str, body: Json, headers: dict[str, str]) -> httpx.Response:
        """A successful response, with its body still to be read."""
        if self.request.is_cancelled:
            raise Cancelled("The request was cancelled.")
        response = self.connection.send(
            "POST",
            path,
            body=body,
            headers=_ACCEPT | headers,
            timeout=self.timeout,
            stream=True,
            writes=self.writes,
        )
        self.request.on_cancel(lambda: _hang_up(response))
        if not response.is_success:
            raise _failure(response, self.writes)
        return response

    def reply(self, response: httpx.Response, id: str, overhear: Callable[[Json], None]) -> Json:
        """The result for `id`. Every other message of a stream goes to `overhear`."""
        if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
            return _result(read_json(response))
        messages = self._messages(response)
        for message in messages:
            if "method" in message:
                overhear(message)
            elif message.get("id") == id:
                rest = (response, messages, overhear)
                threading.Thread(target=_drain, args=rest, daemon=True).start()
                return _result(message)
        raise Unanswered("The vault ended its reply without an answer.")

    def _messages(self, response: httpx.Response) -> Iterator[Json]:
        heard = time.monotonic()
        try:
            for data in event_data(response.iter_text()):
                if data.strip():
                    yield _parse(data)
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.timeout:  # Keep-alives are no answer.
                    raise httpx.ReadTimeout("timed out")
        except httpx.HTTPError as error:
            raise _broke_off(error) from error
        finally:
            response.close()


def read_json(response: httpx.Response) -> Json:
    return _parse(read_text(response))


def read_text(response: httpx.Response) -> str:
    try:
        response.read()
    except httpx.HTTPError as error:
        raise _broke_off(error) from error
    finally:
        response.close()
    return response.text


def _parse(data: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(data), dict):
            return message
    raise Unanswered("The vault's reply was not MCP: a proxy or sign-in page may be in the way.")


def _result(message: Json) -> Json:
    if isinstance(result := message.get("result"), dict):
        return result
    raise _rpc_error(message) or Unanswered("The vault's reply held no result.")


def _rpc_error(message: Json) -> RpcError | None:
    error = message.get("error")
    if "jsonrpc" not in message or not isinstance(error, dict):
        return None
    return RpcError(error.get("code", INTERNAL_ERROR), str(error.get("message")), error.get("data"))


def _failure(response: httpx.Response, writes: bool) -> KemoryError:
    if response.is_server_error:  # A gateway may give up on a request that the vault then runs.
        return refusals.error_for(response, advice=refusals.MAY_HAVE_ARRIVED if writes else "")
    rpc_error = None
    with suppress(Unanswered):
        rpc_error = _rpc_error(_parse(response.text))
    advice = f"It said: {rpc_error}" if rpc_error else ""
    message = str(refusals.error_for(response, advice=advice))
    return Refused(message, response.status_code, rpc_error)


def _broke_off(error: httpx.HTTPError) -> Unanswered:
    return Unanswered(f"The vault's reply broke off ({error}).")


def _drain(
    response: httpx.Response, messages: Iterator[Json], overhear: Callable[[Json], None]
) -> None:
    """Read a stream to its end, since only then can its connection be used again."""
    limit = threading.Timer(_LINGER_S, _hang_up, [response])
    limit.start()
    with suppress(KemoryError):
        for message in messages:
            overhear(message)
    limit.cancel()


def _hang_up(response: httpx.Response) -> None:
    """Unlike `close`, this also wakes the thread that is reading."""
    with suppress(OSError):
        if not response.is_closed:
            connected = response.extensions["network_stream"].get_extra_info("socket")
            socket.socket.shutdown(connected, socket.SHUT_RDWR)  # Beneath TLS, if there is any.
