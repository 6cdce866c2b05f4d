"""A bare JSON-RPC client for `kemory mcp serve`."""

import itertools
import json
import os
import subprocess

from tests.conftest import KEMORY


class Bridge:
    def __init__(self, *arguments, cwd=None, env=None):
        self.process = subprocess.Popen(
            [KEMORY, *arguments, "mcp", "serve"],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids = itertools.count(1)
        self.notifications = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.__exit__(None, None, None)

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            self.notifications.append(message)
        return message

    def request(self, method, **params):
        self.send({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})
        return self.receive()

    def call(self, tool, **arguments):
        return self.request("tools/call", name=f"kemory_{tool}", arguments=arguments)["result"]

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]
