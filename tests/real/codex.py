"""Codex runs only the hooks that its user approved. This reads and gives that approval."""

import json
import subprocess

import tomlkit


def hooks(machine):
    """Every hook as Codex sees it, with `command`, `trustStatus`, `key` and `currentHash`."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.project)]}},
    ]
    command = ["codex", "app-server", "-c", "features.plugins=false"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        answer = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
    [listing] = answer["result"]["data"]
    assert listing["warnings"] == []
    return listing["hooks"]


def approve_hooks(machine):
    """What "trust all" in Codex's `/hooks` writes."""
    file = machine.home / ".codex" / "config.toml"
    config = tomlkit.parse(file.read_text() if file.exists() else "")
    state = config.setdefault("hooks", {}).setdefault("state", {})
    for hook in hooks(machine):
        state[hook["key"]] = {"trusted_hash": hook["currentHash"]}
    file.write_text(tomlkit.dumps(config))
