"""Hosted Kemory's own plugins and connector, beside which ours would be a second connection."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from kemory.auth import account
from kemory.auth.environments import Environment
from kemory.connect import locations
from kemory.connect.host import Host
from kemory.editing.document import read_document
from kemory.errors import KemoryError

PLUGIN_ENVIRONMENT = "prod"  # The plugins serve no other.

_CLAUDE = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_GROK = "${GROK_HOME:-~/.grok}"
_CODEX_APP = "openai-curated-remote/app-6a85afc169ac819185a36cd38c9fe432"
_CONNECTOR = {"status": "active", "agent_kind": "oauth", "client_slug": "claude-web"}
_CONNECTOR_IDLE = timedelta(days=30)


@dataclass(frozen=True)
class Served:
    description: str  # Such as "the Kemory plugin for Codex".
    hooks: bool = True


def served_by(host: Host, environment: Environment) -> Served | None:
    """What already connects the client to this environment without us.

    For Claude Desktop this asks the remote vault, if signed in. What cannot be read serves nothing.
    """
    if host.id == "claude-desktop":
        return Served("your claude.ai connector") if _has_connector(environment) else None
    return plugin_in(host) if environment.name == PLUGIN_ENVIRONMENT else None


def plugin_in(host: Host) -> Served | None:
    """The vendor's plugin that the client loads, whichever environment the user has chosen."""
    find = _PLUGINS.get(host.id)
    return find() if find and not host.root else None  # A repository's files are for everyone.


def _in_claude_code() -> Served | None:
    found = any(id.startswith("kemory@") and id != "kemory@kemory-cli" for id in _claude_plugins())
    return Served("the Kemory plugin for Claude Code") if found else None


def _in_codex() -> Served | None:
    cache = "${CODEX_HOME:-~/.codex}/plugins/cache"
    found = locations.choose(f"{cache}/{_CODEX_APP}/.codex-remote-plugin-install.json").exists()
    return Served("the Kemory plugin for Codex", hooks=False) if found else None


def _in_cursor() -> Served | None:
    local = _values("~/.cursor/plugins/local/*/.cursor-plugin/plugin.json", "name")
    cached = locations.candidates("~/.cursor/plugins/cache/*/kemory/*/.cache-complete")
    if "kemory" in local or any(mark.exists() for mark in cached):
        return Served("the Kemory plugin for Cursor")
    installed = _table(f"{_CLAUDE}/plugins/installed_plugins.json", "plugins")
    if "kemory@kemory" in installed and "kemory@kemory" in _claude_plugins():
        return Served("the Kemory plugin for Claude Code, which Cursor also loads")
    return None


def _in_grok() -> Served | None:
    repositories = _table(f"{_GROK}/installed-plugins/registry.json", "repos").values()
    installed = any(
        isinstance(one, dict) and "kemory" in (one.get("plugins") or ()) for one in repositories
    )
    enabled = _table(f"{_GROK}/config.toml", "plugins").get("enabled")
    found = installed and isinstance(enabled, list) and "kemory" in enabled
    return Served("the Kemory plugin for Grok") if found else None


_PLUGINS: dict[str, Callable[[], Served | None]] = {
    "claude-code": _in_claude_code,
    "codex": _in_codex,
    "cursor": _in_cursor,
    "grok": _in_grok,
}


def _claude_plugins() -> list[str]:
    listed = _table(f"{_CLAUDE}/settings.json", "enabledPlugins")
    return [id for id, enabled in listed.items() if enabled is True]


def _table(pattern: str, key: str) -> dict[str, Any]:
    return next((value for value in _values(pattern, key) if isinstance(value, dict)), {})


def _values(pattern: str, key: str) -> list[Any]:
    found = []
    for file in locations.candidates(pattern):
        with suppress(KemoryError, OSError):
            found.append(read_document(file).get((key,)))
    return found


def _has_connector(environment: Environment) -> bool:
    if environment.is_embedded or not account.current(environment).signed_in:
        return False
    from kemory.vault.connection import Connection
    from kemory.vault.keys import AGENTS

    try:
        with closing(Connection(environment, command="connect")) as connection:
            agents = connection.json("GET", AGENTS, timeout=5)
    except KemoryError:
        return False
    return isinstance(agents, list) and any(map(_is_live_connector, agents))


def _is_live_connector(agent: Any) -> bool:
    try:
        seen = datetime.fromisoformat(agent["last_active_at"])
    except KeyError, TypeError, ValueError:
        return False
    idle = datetime.now(UTC) - seen.replace(tzinfo=seen.tzinfo or UTC)
    return _CONNECTOR.items() <= agent.items() and idle <= _CONNECTOR_IDLE
