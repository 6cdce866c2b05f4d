"""Launches an MCP entry as a desktop app would, and lists its tools."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

from kemory import __version__
from kemory.errors import KemoryError

_TIMEOUT_S = 20
_BARE_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP")
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "kemory-check", "version": __version__},
}


def list_tools(argv: list[str]) -> list[str]:
    bare = {name: os.environ[name] for name in _BARE_VARIABLES if name in os.environ}
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                argv,
                cwd=Path.home(),
                env=bare | {"PATH": os.defpath},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as server:
                return _talk(server)
        except (OSError, ValueError, LookupError, TypeError) as error:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise KemoryError(
                f"The entry did not list its tools: {said or error}. "
                f"Run it yourself to see more: {shlex.join(argv)}"
            ) from error


def _talk(server: subprocess.Popen[bytes]) -> list[str]:
    assert server.stdin and server.stdout
    deadline = threading.Timer(_TIMEOUT_S, server.kill)
    deadline.start()
    try:
        _send(server.stdin, id=1, method="initialize", params=_HELLO)
        _result(server.stdout)
        _send(server.stdin, method="notifications/initialized")
        _send(server.stdin, id=2, method="tools/list")
        tools = [tool["name"] for tool in _result(server.stdout)["tools"]]
    finally:
        deadline.cancel()
        server.kill()
    if not tools:
        raise ValueError("it has none")
    return tools


def _send(pipe: IO[bytes], **message: object) -> None:
    pipe.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    pipe.flush()


def _result(pipe: IO[bytes]) -> Any:
    for message in map(json.loads, pipe):
        if "error" in message:
            raise ValueError(message["error"]["message"])
        if "result" in message:
            return message["result"]
    raise ValueError(f"it ended, or gave no answer in {_TIMEOUT_S} s")
