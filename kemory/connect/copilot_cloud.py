"""Memory for Copilot's cloud agent: hooks committed to the repository, and a key in its secrets."""

import hashlib
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kemory import project, text
from kemory.connect import commands, origin, projects, registry
from kemory.connect.host import MEMORY_KINDS
from kemory.editing import plan
from kemory.editing.base import refusal
from kemory.editing.document import open_document
from kemory.errors import Conflict, UsageError
from kemory.vault import keys
from kemory.vault.connection import Connection
from kemory.vault.interface import Json

# A name that starts with COPILOT_MCP_ reaches only MCP servers, so the hooks need their own.
SECRETS = ("KEMORY_API_KEY", "COPILOT_MCP_KEMORY_API_KEY")
HOOK_SECONDS = 45
INSTALL_SECONDS = 135
GH_SECONDS = 60

# Copilot on a teammate's machine reads the same file, and must install nothing there.
_ONLY_WITH_KEY = '[ -n "$KEMORY_API_KEY" ] || exit 0; '
# A runner's python3 is too old, but its tool cache has newer ones.
_FIND_PYTHON = (
    "for p in python3 /opt/hostedtoolcache/Python/3.*/*/bin/python3; "
    "do \"$p\" -c 'import sys; sys.exit(sys.version_info < (3, 14))' && break; done"
)
_GITHUB = "git:github.com/"


@dataclass(frozen=True)
class Target:
    repo: str
    hooks_file: Path
    source: str


def locate(folder: Path, repo: str | None, source: str | None) -> Target:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Pass the repository's as --dir.")
    found = project.find(str(folder))
    on_github = (key.removeprefix(_GITHUB) for key in found.keys if key.startswith(_GITHUB))
    repo = repo or next(on_github, "")
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo, re.ASCII):
        raise UsageError("Name the GitHub repository with --repo OWNER/NAME.")
    hooks_file = Path(found.root, ".github", "hooks", "kemory.json")
    projects.require_inside(Path(found.root), [str(hooks_file)])
    return Target(repo, hooks_file, _public(source))


def hooks_edit(target: Target, url: str) -> plan.Edit:
    """Our handler on each event, in place of any earlier one. Other handlers stay."""
    local = registry.load()["copilot-cli"].hooks
    assert local
    events = [event for event in local.events if event.kind in MEMORY_KINDS]

    def change(before: bytes | None) -> bytes:
        document = open_document(target.hooks_file, before or b"")
        if document.get(("version",)) is None:
            document.set(("version",), 1)
        for event in events:
            at = ("hooks", event.name)
            words = ["hook", event.kind, "--agent", local.agent, *event.flags]
            ours = {
                "type": "command",
                "bash": _script(target.source, url, words),
                "timeoutSec": INSTALL_SECONDS + HOOK_SECONDS,
            }
            handlers = document.get(at) or []
            if not isinstance(handlers, list):
                raise refusal(target.hooks_file, f"hooks.{event.name} is not a list")
            index = next((i for i, handler in enumerate(handlers) if _is_ours(handler)), None)
            if index is None:
                document.append(at, ours)
                continue
            for name, value in ours.items():
                document.set((*at, index, name), value)
        return document.to_bytes()

    return plan.Edit(target.hooks_file, change)


def existing_agent(connection: Connection, repo: str) -> Json | None:
    keys.require_usable(connection)
    for agent in keys.every(connection):
        if str(agent.get("agent_name")).lower() == _agent_name(repo).lower():
            if agent.get("status") not in ("active", keys.PENDING):
                raise Conflict(
                    f"The key of {repo} is {agent.get('status')}. To make a new one, first remove "
                    f"it: kemory keys delete {agent.get('agent_id')}"
                )
            return agent
    return None


def issue_key(connection: Connection, repo: str, agent: Json | None) -> Json:
    """The repository's agent, approved, with a new `api_key`."""
    if agent:
        agent = agent | keys.rotate(connection, agent["agent_id"])
    else:
        agent = keys.create(
            connection,
            _agent_name(repo),
            description=f"Copilot's cloud agent in {repo}",
            platform="copilot-cloud",
            write=True,
        )
    if agent.get("status") != "active":
        keys.approve(connection, agent["agent_id"])
    return agent


def set_secrets(repo: str, key: str) -> str | None:
    """None if `gh` stored both secrets, else why it did not."""
    gh = shutil.which("gh")
    if not gh:
        return "gh is not installed"
    for name in SECRETS:
        command = [gh, "secret", "set", name, "--app", "agents", "--repo", repo]
        try:
            done = subprocess.run(
                command, input=key.encode(), capture_output=True, timeout=GH_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"gh could not set {name} ({error})"
        if done.returncode:
            said = text.one_line(done.stderr.decode(errors="replace"), 200)
            return f"gh could not set {name} ({said})"
    return None


def mcp_settings(server_name: str, url: str) -> Json:
    headers = {"X-API-Key": f"${SECRETS[1]}"}
    entry = {"type": "http", "url": f"{url}/mcp/v1", "headers": headers, "tools": ["*"]}
    return {"mcpServers": {server_name: entry}}


def _agent_name(repo: str) -> str:
    return f"copilot-cloud {repo}"


def _public(given: str | None) -> str:
    """A URL that a sandbox can install from, and that is fit to commit."""
    try:
        source = given or origin.find().address(pinned=True)
        parts = urlsplit(source)
    except ValueError:
        source, parts = "", urlsplit("")
    has_secret = "@" in parts.netloc or parts.query
    fit = parts.scheme in ("https", "git+https") and parts.netloc and not re.search(r"\s", source)
    if has_secret or not fit:
        what = "--from" if given else "The place that this copy of kemory came from"
        raise UsageError(
            f"{what} is not an https URL free of credentials, so the cloud agent cannot install "
            "from it. Pass --from with one, such as git+https://github.com/OWNER/kemory@COMMIT."
        )
    is_archive = parts.path.endswith((".whl", ".tar.gz", ".zip"))
    return source if is_archive or parts.scheme != "https" else f"git+{source}"


def _script(source: str, url: str, words: list[str]) -> str:
    """Installs on first use, keeping stdin and stdout for the hook. Always exits 0."""
    folder = f'"$HOME/.cache/kemory-{hashlib.sha256(source.encode()).hexdigest()[:12]}"'
    requirement = shlex.quote(f"kemory @ {source}")
    pip = f'"$k/bin/python" -m pip install -q {requirement}'
    install = f'{_FIND_PYTHON}; "$p" -m venv "$k" && {pip}'
    # The sandbox has no environments.json, so the vault is named by its URL.
    settings = (
        f"KEMORY_FOREGROUND=1 KEMORY_HOOK_TIMEOUT={HOOK_SECONDS} KEMORY_URL={shlex.quote(url)}"
    )
    return (
        f'{_ONLY_WITH_KEY}k={folder}; [ -x "$k/bin/kemory" ] || {{ {install}; }} </dev/null >&2; '
        f'{settings} "$k/bin/kemory" --env prod {shlex.join(words)}; exit 0'
    )


def _is_ours(handler: object) -> bool:
    line = str(handler.get("bash")) if isinstance(handler, dict) else ""
    written_here = line.startswith(_ONLY_WITH_KEY) and '"$k/bin/kemory"' in line
    return written_here or bool(commands.hook_call(line))
