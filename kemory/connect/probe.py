"""Runs what a client would, with as bare an environment as a desktop app has."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from kemory import __version__, hook_runs
from kemory.errors import KemoryError

NO_VAULT = "kemory_unreachable"  # The one tool of a bridge that cannot reach its vault.
_TIMEOUT_S = 20
_CLOSING_S = 3
_BARE_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP")
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "kemory-check", "version": __version__},
}


def list_tools(argv: list[str]) -> list[str]:
    try:
        tools = [tool["name"] for tool in ask(argv, "tools/list", {}, _bare())["tools"]]
        why = "it has none"
    except (KemoryError, LookupError, TypeError) as error:
        tools, why = [], str(error).rstrip(".")
    if tools == [NO_VAULT]:
        raise KemoryError(
            "The entry starts, but the vault was not reached: it is down, or you are not signed in "
            "(`kemory login`; a desktop app does not see your shell's variables)."
        )
    if tools:
        return tools
    raise KemoryError(
        f"The entry did not list its tools: {why}. Run it yourself to see more: {shlex.join(argv)}"
    )


def try_hook(line: str, windows_shell: str) -> None:
    """Raise unless the hook command would work. It stores nothing."""
    variables = {hook_runs.CHECK_VARIABLE: "1", "KEMORY_HOOK_DEBUG": "1"}
    try:
        done = subprocess.run(
            _in_shell(line, windows_shell),
            cwd=Path.home(),
            env=_bare() | variables | {"KEMORY_HOOK_TIMEOUT": str(_TIMEOUT_S - 1)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KemoryError(f"A hook command could not be run: {error}.") from error
    if hook_runs.CHECK_PASSED.encode() not in done.stdout:
        said = _last_line(done.stderr) or "it does not answer as this kemory does"
        raise KemoryError(f"A hook command fails: {said.rstrip('.')}.")


def ask(argv: list[str], method: str, params: object, variables: dict[str, str]) -> Any:
    """Start a program that speaks JSON-RPC in lines, greet it, and return one answer."""
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                argv,
                cwd=Path.home(),
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as server:
                return _talk(server, method, params)
        except (OSError, ValueError, LookupError, TypeError) as error:
            errors.seek(0)
            raise KemoryError(_last_line(errors.read()) or str(error)) from error


def _bare() -> dict[str, str]:
    kept = {name: os.environ[name] for name in _BARE_VARIABLES if name in os.environ}
    return kept | {"PATH": os.defpath}


def _in_shell(line: str, windows_shell: str) -> list[str] | str:
    if os.name != "nt":
        return ["/bin/sh", "-c", line]
    if windows_shell == "powershell":
        return [shutil.which("powershell") or "pwsh", "-NoProfile", "-Command", line]
    if windows_shell == "none":
        return line
    git_bash = Path(shutil.which("git") or "").parent.parent / "bin" / "sh.exe"
    return [shutil.which("sh") or str(git_bash), "-c", line]


def _last_line(said: bytes) -> str:
    return said.decode(errors="replace").strip().rpartition("\n")[2]


def _talk(server: subprocess.Popen[bytes], method: str, params: object) -> Any:
    assert server.stdin and server.stdout
    deadline = threading.Timer(_TIMEOUT_S, server.kill)
    deadline.start()
    try:
        _send(server.stdin, id=1, method="initialize", params=HELLO)
        _result(server.stdout)
        _send(server.stdin, method="notifications/initialized")
        _send(server.stdin, id=2, method=method, params=params)
        return _result(server.stdout)
    finally:
        deadline.cancel()
        # Let it end by itself: it may be in the middle of renewing the sign-in.
        with suppress(OSError, subprocess.TimeoutExpired):
            server.stdin.close()
            server.wait(_CLOSING_S)
        server.kill()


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
