"""A gateway in front of a test's server, which can lose replies, refuse or hang."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Relay:
    def __init__(self, server_url):
        self.faults = []  # For the next requests: "lose" the reply, or a status to answer with.
        self.open = threading.Event()  # Requests hang while it is clear.
        self.open.set()
        self.added = {}  # Headers to send with each request.
        self.requests = []  # Path, headers and body.
        relay, client = self, httpx.Client(base_url=server_url, verify=False, timeout=60)

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                relay.requests.append((self.path, self.headers, body))
                relay.open.wait()
                fault = relay.faults.pop(0) if relay.faults else None
                if isinstance(fault, int):
                    self.send_error(fault)
                    return
                headers = dict(self.headers) | relay.added
                reply = client.request(self.command, self.path, content=body, headers=headers)
                if fault != "lose":
                    self.send_response(reply.status_code)
                    self.send_header("X-Kemory-Server", reply.headers["X-Kemory-Server"])
                    self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
                    self.end_headers()
                    self.wfile.write(reply.content)

            do_GET = do_POST = do_PUT = do_DELETE = relay

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
