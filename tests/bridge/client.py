"""A bare JSON-RPC client for `kemory mcp serve`."""

import itertools
import json
import os
import subprocess
import threading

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
        self._watchdog = threading.Timer(60, self.process.kill)  # A missing reply fails, not hangs.
        self._watchdog.daemon = True
        self._watchdog.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.__exit__(None, None, None)
        self._watchdog.cancel()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            self.notifications.append(message)
        return message

    def start(self, method, **params):
        """Send a request without waiting for its reply, and return its id."""
        id = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return id

    def request(self, method, **params):
        self.start(method, **params)
        return self.receive()

    def cancel(self, id):
        params = {"requestId": id}
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def notification(self, method):
        """Wait for one."""
        while not (found := [n for n in self.notifications if n["method"] == method]):
            self.notifications.append(json.loads(self.process.stdout.readline()))
        self.notifications.remove(found[0])
        return found[0]

    def finish(self):
        """End the input, and return what is still sent."""
        self.process.stdin.close()
        rest = [json.loads(line) for line in self.process.stdout]
        assert self.process.wait() == 0
        return rest

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]

    def call(self, tool, **arguments):
        return self.request("tools/call", name=f"kemory_{tool}", arguments=arguments)["result"]

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]
