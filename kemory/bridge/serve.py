"""`kemory mcp serve`: JSON-RPC on stdin and stdout, one message a line."""

import sys
import time

from kemory.auth import environments
from kemory.bridge import pinning
from kemory.bridge.backend import Backend
from kemory.bridge.prompting import PromptingBackend
from kemory.bridge.session import MAX_MESSAGE_BYTES, Session
from kemory.errors import KemoryError
from kemory.toolsets import catalog
from kemory.vault import is_own_server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

_ASKING_SECONDS = 0.5  # Codex and Claude Code give a server one second to start.


def serve(environment_name: str | None) -> int:
    toolsets, notice = catalog.usable()
    if notice:
        print(f"Warning: {notice}", file=sys.stderr)
    try:
        environment = environments.choose(environment_name)
        backend = PromptingBackend(_backend(environment, toolsets), environment)
    except KemoryError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_code
    session = Session(backend, sys.stdout.buffer, notice and f"Tell the user that {notice}")
    sys.stdout = sys.stderr  # A stray print must not corrupt the protocol.
    try:
        for line in _lines(sys.stdin.buffer):
            session.receive(line)
            if b"tools" in line:  # No sooner: the client is waiting for their list.
                pinning.pin()
        session.finish()
    except KeyboardInterrupt:
        pass
    finally:
        backend.close()
    return 0


def _backend(environment: environments.Environment, toolsets: list[str]) -> Backend:
    started = time.monotonic()
    if environment.is_embedded or _is_own_server(environment):
        from kemory.bridge.local import LocalBackend

        return LocalBackend(environment, [catalog.ALWAYS_ON, *toolsets])
    from kemory.bridge.proxy import ProxyBackend

    proxy = ProxyBackend(environment, time.monotonic() - started)
    if not toolsets:
        return proxy
    from kemory.bridge.combined import CombinedBackend

    return CombinedBackend(proxy, environment, toolsets)


def _is_own_server(environment: environments.Environment) -> bool:
    try:
        return is_own_server(environment, "mcp serve", _ASKING_SECONDS)
    except KemoryError, OSError:
        return False  # The proxy works with any vault, and names the trouble.


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Each line that is not blank. Of one past the limit, only enough to tell that it is."""
    while line := stream.readline(MAX_MESSAGE_BYTES + 1):
        rest = line
        while len(rest) > MAX_MESSAGE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_MESSAGE_BYTES + 1)
        if not line.isspace():
            yield line
