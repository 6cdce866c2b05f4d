"""How the hooks that a client already has start kemory, so that new ones can do the same."""

import os
import shlex

from kemory import flags, paths
from kemory.auth import environments
from kemory.connect import commands, hook_scripts, hooks, locations, plugins, scripts, status
from kemory.connect.commands import Invocation
from kemory.connect.registry import Host
from kemory.connect.templates import slots


def place(host: Host) -> Host:
    """The host, with its hooks in its plugin if that is where they are."""
    return plugins.inside(host, host.plugin) if host.plugin and status.has_plugin(host) else host


def invocation(host: Host) -> Invocation | None:
    """None if it has no hooks that `connect` wrote for this state folder."""
    for argv in _commands(host):
        given, _ = flags.take(argv, ("env", "home"), {})
        if "env" in given and os.path.isabs(argv[0]) and not other_home(argv):
            return Invocation(argv[0], environments.choose(given["env"]))
    return None


def other_home(argv: list[str]) -> str | None:
    """The state folder that a command line uses, if it is not this run's."""
    given, _ = flags.take(argv, ("home",), {})
    home = os.path.expanduser(given.get("home", "~/.kemory"))
    return home if os.path.realpath(home) != os.path.realpath(paths.state()) else None


def _commands(host: Host) -> list[list[str]]:
    if host.script and (file := locations.choose(host.script.file)).is_file():
        return [scripts.launches(file.read_bytes())]
    lines = []
    if host.hooks and locations.candidates(host.hooks.file):
        document = status.read(locations.choose(host.hooks.file))
        slot = slots(host.hooks.handler)["command"]
        lines += [document.get((*one.at, *slot)) for one in hooks.find(host.hooks, document)]
    if folder := host.hook_scripts:
        for file in (hook_scripts.file_of(folder, event) for event in folder.events):
            lines += file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
    return [_words(line) for line in lines if commands.hook_call(line)]


def _words(line: str) -> list[str]:
    if line.startswith("& "):  # PowerShell doubles a quote inside quotes.
        line = line[2:].replace("''", "'\"'\"'")
    return shlex.split(line)
