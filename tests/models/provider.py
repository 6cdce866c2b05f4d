"""A scripted provider on loopback, which streams chat completions.

with Provider() as provider:
    provider.say("An answer.")
    kemory("ask", "Why?", env=provider.env)
    provider.requests[0].body
"""

import json
import re
import threading
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

USAGE = {"prompt_tokens": 120, "completion_tokens": 7, "total_tokens": 127}
DONE = "data: [DONE]\n\n"
CUT = object()  # Drops the connection in the middle of the body.
STALL = object()  # Sends nothing until `release` is set.


def event(**fields):
    chunk = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return f"data: {json.dumps(chunk | fields)}\n\n"


def delta(finish=None, more=None, **fields):
    return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}], **(more or {}))


def words(text):
    return [delta(content=piece) for piece in re.findall(r"\S+\s*|\s+", text)]


def answer(text, finish="stop"):
    return [*words(text), delta(finish), event(choices=[], usage=USAGE), DONE]


class Provider:
    def __init__(self):
        self.requests = []
        self.release = threading.Event()
        self._scripts = defaultdict(deque)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        self.env = {"KEMORY_MODEL": "openai:scripted", "KEMORY_MODEL_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

    def say(self, text, *, model=None, finish="stop"):
        """Queue a whole answer, for the next request or the next one for this model."""
        self.send(answer(text, finish), model=model)

    def send(self, events, *, model=None, status=200, headers=None):
        sent = {"Content-Type": "text/event-stream"} | (headers or {})
        self._scripts[model].append((status, sent, events))

    def refuse(self, status, message="No.", *, model=None, headers=None):
        body = json.dumps({"error": {"message": message}})
        headers = {"Content-Type": "application/json"} | (headers or {})
        self.send([body], model=model, status=status, headers=headers)

    def sent(self, index=-1):
        """All the text of one request."""
        return "\n".join(message["content"] for message in self.requests[index].body["messages"])

    def next_script(self, model):
        queue = self._scripts[model] or self._scripts[None]
        return queue.popleft() if queue else (500, {}, ["Nothing is scripted."])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, headers, events = provider.next_script(body["model"])
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.close_connection = True
        try:
            self.end_headers()
            for one in [*events, ""]:
                if one is CUT:
                    return
                if one is STALL:
                    provider.release.wait(60)
                else:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(one.encode()), one.encode()))
        except OSError:
            pass  # The client gave up.

    def log_message(self, *arguments):
        pass
