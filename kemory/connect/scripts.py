"""The plugin file for a client that runs code instead of hook commands."""

import json
import re
from pathlib import Path

from kemory import paths
from kemory.connect import commands, hooks, templates
from kemory.connect.commands import Call, Invocation
from kemory.connect.host import Script
from kemory.editing.document import Document
from kemory.errors import KemoryError

_EXPORT = b"KemoryMemory"  # Also the name in the plugin that kemory 0.19 writes.
_ENVIRONMENT = re.compile(rb'"--env",\s*"([^"]*)"')


def is_ours(content: bytes | None, env: str | None = None) -> bool:
    if not content or _EXPORT not in content or b"session-start" not in content:
        return False
    named = _ENVIRONMENT.search(content)
    return env is None or not named or named[1] == env.encode()


def call_in(content: bytes) -> Call | None:
    """How our plugin starts kemory. None for any other file, or if that line was rewritten."""
    found = re.search(rb"^const KEMORY = (\[.*\])", content, re.MULTILINE)
    try:
        return commands.recognise(json.loads(found[1])) if found and is_ours(content) else None
    except ValueError:
        return None


def put(script: Script, file: Path, invocation: Invocation, old: bytes | None) -> bytes:
    if old and not is_ours(old):
        raise KemoryError(f"{file} is not kemory's plugin. Rename it, then connect again.")
    source = Path(paths.shipped("hooks", script.source)).read_bytes()
    source = source.replace(b"__KEMORY_AGENT__", script.agent.encode())
    source = source.replace(
        b"__KEMORY_HOOKS__", json.dumps(hooks.wanted_kinds(invocation)).encode()
    )
    return source.replace(b"__KEMORY_ARGV__", json.dumps(invocation.prefix).encode())


def remove(env: str | None, old: bytes | None) -> bytes | None:
    return None if is_ours(old, env) else old


def remove_replaced(script: Script, document: Document) -> None:
    """Drop the package that does the script's job, which would otherwise be done twice."""
    at = tuple(script.replaces["at"])
    for path, name in reversed(list(templates.strings(document.get(at), at))):
        if path[:-1] == at and name.partition("@")[0] == script.replaces["package"]:
            document.remove(path)
            document.prune(at)
