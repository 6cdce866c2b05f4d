"""The client's side of the bridge: one reply to each request that it has not cancelled."""

import threading

from kemory import quick_json
from kemory.bridge import protocol
from kemory.bridge.backend import Backend, Request
from kemory.bridge.protocol import RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from kemory.vault.interface import Json

MAX_MESSAGE_BYTES = 16 << 20
_OPENINGS = ("initialize", "server/discover")
_LISTS = ("tools", "prompts", "resources")
_SUBSCRIPTION = protocol.META + "subscriptionId"


class Session:
    def __init__(self, backend: Backend, out: BinaryIO, notice: str = "") -> None:
        """`notice` goes ahead of the backend's instructions."""
        self._notice = notice
        self._backend = backend
        self._out = out
        self._client: Json = {}
        self._is_modern = False
        self._lock = threading.Condition()  # Guards the output and the three below.
        self._pending: dict[Request, object] = {}  # With their ids, which may be any JSON.
        self._listeners: list[tuple[object, list[str]]] = []
        self._unannounced: set[str] = set()
        backend.list_changed = self._announce

    def receive(self, line: bytes) -> None:
        id = None
        try:
            message = _parse(line)
            if "result" in message or "error" in message:
                return
            if "id" in message:
                id = message["id"]
                self._accept(id, message.get("method"), message.get("params") or {})
            elif message.get("method") == "notifications/cancelled":
                self._cancel(message.get("params"))
        except RpcError as error:
            self._send({"id": id, "error": error.error})

    def finish(self) -> None:
        """Wait for the replies that are still owed."""
        with self._lock:
            self._lock.wait_for(lambda: not self._pending)
            while self._listeners:
                id, _ = self._listeners.pop()
                result = protocol.as_modern("subscriptions/listen", {"_meta": {_SUBSCRIPTION: id}})
                self._send({"id": id, "result": result})

    def _accept(self, id: object, method: object, params: object) -> None:
        if not isinstance(method, str):
            raise RpcError(protocol.INVALID_REQUEST, "A request needs a method")
        if not isinstance(params, dict):
            raise RpcError(protocol.INVALID_PARAMS, "params must be an object")
        is_modern = method != "initialize" and protocol.is_modern(params)
        self._is_modern = is_modern = is_modern or method == "server/discover"
        self._client = protocol.client_info(params) or self._client
        if method == "subscriptions/listen":
            self._listen(id, params.get("notifications"))
            return

        def report_progress(progress: Json) -> None:
            with self._lock:
                if request in self._pending:
                    self._send({"method": "notifications/progress", "params": progress})

        request = Request(method, params, self._client, report_progress)
        with self._lock:
            self._pending[request] = id
        if self._backend.may_wait(request):
            threading.Thread(target=self._reply, args=(request, is_modern), daemon=True).start()
        else:
            self._reply(request, is_modern)

    def _reply(self, request: Request, is_modern: bool) -> None:
        try:
            result = self._result(request)
            outcome = {
                "result": protocol.as_modern(request.method, result) if is_modern else result
            }
        except RpcError as error:
            outcome = {"error": protocol.as_modern_error(error.error) if is_modern else error.error}
        except ImportError as error:
            advice = f"kemory's installation has changed ({error}). Restart this client."
            outcome = {"error": RpcError(protocol.INTERNAL_ERROR, advice).error}
        except Exception as error:  # One bad request must not take the others' tools away.
            outcome = {"error": RpcError(protocol.INTERNAL_ERROR, repr(error)).error}
        with self._lock:
            if request in self._pending:
                self._lock.notify_all()
                self._send({"id": self._pending.pop(request), **outcome})
        self._backend.replied(request)

    def _result(self, request: Request) -> Json:
        if request.method in _OPENINGS:
            opening = protocol.opening(request.method, request.params)
            opening |= self._backend.introduce(request.client)
            if self._notice:
                opening["instructions"] = f"{self._notice}\n\n{opening.get('instructions', '')}"
            return opening
        return {} if request.method == "ping" else self._backend.answer(request)

    def _cancel(self, params: object) -> None:
        if not isinstance(params, dict):
            return
        id = params.get("requestId")
        with self._lock:
            self._listeners = [listener for listener in self._listeners if listener[0] != id]
            cancelled = [request for request, its_id in self._pending.items() if its_id == id]
            for request in cancelled:
                del self._pending[request]
        for request in cancelled:
            request.cancel()

    def _listen(self, id: object, wanted: object) -> None:
        if not isinstance(wanted, dict):
            raise RpcError(protocol.INVALID_PARAMS, "notifications must be an object")
        lists = [name for name in _LISTS if wanted.get(f"{name}ListChanged")]
        honoured = {f"{name}ListChanged": True for name in lists}
        params = {"notifications": honoured, "_meta": {_SUBSCRIPTION: id}}
        with self._lock:
            self._listeners.append((id, lists))
            self._send({"method": "notifications/subscriptions/acknowledged", "params": params})
            for name in self._unannounced.intersection(lists):
                self._unannounced.remove(name)
                self._announce(name)

    def _announce(self, name: str) -> None:
        notice: Json = {"method": f"notifications/{name}/list_changed"}
        with self._lock:
            if not self._is_modern:
                self._send(notice)
                return
            # A modern client hears of changes only on a subscription, which it may open later.
            ids = [id for id, lists in self._listeners if name in lists]
            for id in ids:
                self._send(notice | {"params": {"_meta": {_SUBSCRIPTION: id}}})
            if not ids:
                self._unannounced.add(name)

    def _send(self, message: Json) -> None:
        line = quick_json.dumps({"jsonrpc": "2.0", **message}, compact=True)
        with self._lock:
            try:
                self._out.write(line.encode() + b"\n")
                self._out.flush()
            except OSError:
                pass  # The client has gone, and the end of its input follows.


def _parse(line: bytes) -> Json:
    if len(line) > MAX_MESSAGE_BYTES:
        raise RpcError(protocol.INVALID_REQUEST, f"A message may have {MAX_MESSAGE_BYTES:,} bytes")
    try:
        message = quick_json.loads(line.decode(errors="surrogatepass").removeprefix("\ufeff"))
        if isinstance(message, dict):  # Python reads NaN and 1e999, but no reply could name them.
            quick_json.dumps(message.get("id"), allow_nan=False)
    except ValueError, RecursionError:
        raise RpcError(protocol.PARSE_ERROR, "Parse error") from None
    if not isinstance(message, dict):
        raise RpcError(protocol.INVALID_REQUEST, "A message must be one JSON object")
    return message
