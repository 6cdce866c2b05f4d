"""An HTTP server on loopback that records each request and fails on demand."""

import json
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str  # As sent, without the query.
    query: dict
    headers: Message
    body: object
    port: int  # The client's: the same for as long as a connection is kept.


@dataclass
class Reply(Exception):
    """An answer other than a plain 200. A body of bytes is sent as it is."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """What goes wrong. See `MockServer.fail`."""

    path: str = ""
    method: str = ""
    times: int | None = 1
    status: int | None = None
    body: object = None
    headers: dict = field(default_factory=dict)
    drop: str | None = None
    stall: float = 0
    applied: bool = False


class MockServer:
    """A subclass gives `_run(request)`, which returns a Reply."""

    def __init__(self):
        self.requests = []
        self.faults = []
        self.chaos = lambda request: None  # May return a Fault for any request.
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Refuse connections from now on."""
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def fail(self, path="", **how):
        """Spoil the next `times` requests (None: all) whose path ends in `path`.

        `stall` waits so many seconds first. `status` (with `body` and `headers`) is answered
        without running the request, unless it is `applied`. `drop` closes the connection
        "before" or "after" running it. `faults.clear()` heals the vault.
        """
        self.faults.append(Fault(path, **how))

    def sent(self, path="", method=""):
        return [r for r in self.requests if r.path.endswith(path) and method in ("", r.method)]

    def answer(self, request):
        """The Reply, or None to drop the connection."""
        with self._lock:
            self.requests.append(request)
            fault = self._next_fault(request) or Fault()
        if self._stopping.wait(fault.stall) or fault.drop == "before":
            return None
        reply = self._run(request) if fault.applied or not fault.status else None
        if fault.status:
            body = {"detail": "Injected fault"} if fault.body is None else fault.body
            reply = Reply(fault.status, body, fault.headers)
        return None if fault.drop else reply

    def _next_fault(self, request):
        for fault in self.faults:
            fits = request.path.endswith(fault.path) and fault.method in ("", request.method)
            if fits and fault.times != 0:
                fault.times = fault.times and fault.times - 1
                return fault
        return self.chaos(request)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # Clients do get killed.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        length = int(self.headers.get("Content-Length") or 0)
        sent = self.rfile.read(length)
        reply = None
        if len(sent) == length:
            target = urlsplit(self.path)
            query = dict(parse_qsl(target.query))
            is_form = self.headers.get_content_type() == "application/x-www-form-urlencoded"
            body = dict(parse_qsl(sent.decode())) if is_form else json.loads(sent or "null")
            port = self.client_address[1]
            request = Request(self.command, target.path, query, self.headers, body, port)
            reply = self.server.mock.answer(request)
        if reply is None:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass
