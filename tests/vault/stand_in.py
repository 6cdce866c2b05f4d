"""A tiny embedding model, which looks each word up in a table, and a hub that serves it."""

import json
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORDS = {"[UNK]": (0.01, 0, 0), "car": (0, 1, 0), "automobile": (0, 1, 0), "soup": (0, 0, 1)}


def _field(number, *parts):
    """A protobuf field: one small number, or bytes."""
    if isinstance(parts[0], int):
        return bytes([number << 3, parts[0]])
    body = b"".join(parts)
    size = [len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7]
    return bytes([number << 3 | 2, *size]) + body


def files():
    numbers = struct.pack(f"<{3 * len(WORDS)}f", *(n for row in WORDS.values() for n in row))
    table = _field(1, len(WORDS)), _field(1, 3), _field(2, 1), _field(8, b"t"), _field(9, numbers)
    node = _field(1, b"t"), _field(1, b"input_ids"), _field(2, b"out"), _field(4, b"Gather")
    graph = (
        _field(1, *node),
        _field(5, *table),
        _field(11, _field(1, b"input_ids"), _field(2, _field(1, _field(1, 7)))),
        _field(12, _field(1, b"out"), _field(2, _field(1, _field(1, 1)))),
    )
    vocabulary = {word: n for n, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    weights = _field(1, 8) + _field(7, *graph) + _field(8, _field(2, 13))
    return {"tokenizer.json": json.dumps(tokenizer).encode(), "onnx/model.onnx": weights}


@contextmanager
def hub(served):
    """Yields its address, and the list of paths asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = served.get(self.path.removeprefix("/acme/tiny/resolve/main/"), b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()
