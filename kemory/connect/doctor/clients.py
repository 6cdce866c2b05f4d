"""Each client: its entry is launched, and its hook commands are run."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from kemory import hook_runs
from kemory.connect import commands, hooks, locations, probe, registry, scripts, vendor
from kemory.connect.doctor import consent
from kemory.connect.doctor.findings import Context, Finding, Repair, failed, reason
from kemory.connect.doctor.wiring import Wiring
from kemory.connect.host import MEMORY_KINDS, Host
from kemory.errors import KemoryError
from kemory.text import count, duration

_SEE_ABOVE = "Correct what that says, and any failure above, then run `kemory doctor`."


def every_client(context: Context) -> Iterator[Finding]:
    for problem in registry.problems():
        yield failed("host files", problem, "Correct or remove that file.")
    with ThreadPoolExecutor() as pool:
        clients = list(pool.map(partial(_examine, context), registry.load().values()))
    for _, findings in clients:
        yield from findings
    if not any(is_connected for is_connected, _ in clients):
        yield failed("mcp host config", "No client is connected.", "Run `kemory connect`.")


def _examine(context: Context, host: Host) -> tuple[bool, list[Finding]]:
    """Whether the client is connected, and what was found."""
    check = f"mcp host: {host.id}"
    try:
        wiring = Wiring(context, host)
        if home := wiring.other_home:
            detail = f"uses another state folder: check it with --home {locations.tilde(home)}"
            return True, [Finding(check, "skip", detail)]
        plugin = vendor.plugin_in(host)
        if not (wiring.is_connected or plugin or host.is_installed()):
            return False, []
        served = vendor.served_by(host, wiring.environments[-1]) if wiring.envs[-1] else None
        if served:
            return True, list(_beside_vendor(check, wiring, served))
        if not wiring.is_connected and plugin:
            return True, [Finding(check, "pass", f"uses hosted Kemory, by {plugin.description}")]
        if not wiring.is_connected:
            return False, [_unconnected(check, wiring)]
        return True, [one for look in _LOOKS for one in look(wiring)]
    except (KemoryError, OSError) as error:
        return False, [failed(check, reason(error), "Correct that, then run `kemory doctor`.")]


def _unconnected(check: str, wiring: Wiring) -> Finding:
    connect = f"Run `kemory connect --host {wiring.host.id}`."
    remedy = wiring.remedy(connect)
    repair = remedy if isinstance(remedy, Repair) else None
    return Finding(check, "skip", "installed, but not connected", connect, repair)


def _beside_vendor(check: str, wiring: Wiring, served: vendor.Served) -> Iterator[Finding]:
    env = wiring.envs[-1]
    twice = any(entry.env == env for entry in wiring.entries)
    if twice or (served.hooks and env in wiring.hook_envs):
        detail = f"It is connected twice: by kemory, and by {served.description}."
        fix = f"Run `kemory disconnect --host {wiring.host.id} --env {env}`."
        yield failed(check, detail, wiring.remedy(fix))
    else:
        yield Finding(check, "pass", f"served by {served.description}")
    if not served.hooks:
        yield from _hooks(wiring)
        yield from consent.hook_approval(wiring)


def _entry(wiring: Wiring) -> Iterator[Finding]:
    check = f"mcp host: {wiring.host.id}"
    try:
        if not wiring.entries:
            raise KemoryError("Its plugin is turned on, but the plugin's files are gone.")
        names = ", ".join(entry.name for entry in wiring.entries)
        places = {(entry.env, entry.file) for entry in wiring.entries}
        has_plugin_too = wiring.host.plugin and len(places) > len(wiring.envs)
        if wiring.duplicates() or has_plugin_too:
            raise KemoryError(f"Duplicate entries offer every tool twice: {names}.")
        listed = [
            f"{count(len(wiring.context.once(_tools, entry.argv)), 'tool')} from {entry.env}"
            for entry in wiring.entries
        ]
    except KemoryError as error:
        yield failed(check, str(error), wiring.remedy(_SEE_ABOVE))
        return
    absent = "" if wiring.host.is_installed() else " (the client itself was not found)"
    yield Finding(check, "pass", f"lists {', '.join(dict.fromkeys(listed))}{absent}")


def _tools(argv: tuple[str, ...]) -> list[str]:
    _require_own_path(commands.server_call(list(argv)))
    if not os.path.exists(argv[0]):
        raise KemoryError(f"Its entry launches {locations.tilde(argv[0])}, which is gone.")
    return probe.list_tools(list(argv))


def _require_own_path(call: commands.Call | None) -> None:
    """Anything else is never run: `npx kemory` and `uvx kemory` download another program."""
    assert call
    if not call.has_own_path:
        raise KemoryError(
            f"It starts `{call.program}` instead of kemory's full path, which a desktop app may "
            "not find, and which may be another program."
        )


def _hooks(wiring: Wiring) -> Iterator[Finding]:
    host = wiring.host
    spec = host.hooks or host.script or host.hook_scripts
    if not spec:
        return
    check = f"hooks: {host.id}"
    shell = host.hooks.windows_shell if host.hooks else "powershell"
    try:
        _require_every_hook(wiring)
        for hook in wiring.hooks:
            _require_own_path(hook.call)
            wiring.context.once(probe.try_hook, hook.line, shell)
        if wiring.entries and _is_comparable(wiring) and not wiring.is_as_connect_writes():
            raise KemoryError("They differ from what `kemory connect` writes.")
    except KemoryError as error:
        yield failed(check, str(error), wiring.remedy(_SEE_ABOVE))
        return
    runs = hook_runs.last(spec.agent)
    ages = [f"{kind} {duration(max(0, time.time() - at))} ago" for kind, at in runs.items()]
    when = f"last run: {', '.join(ages)}" if ages else "not run by the client yet"
    envs = ", ".join(sorted(wiring.hook_envs))
    yield Finding(check, "pass", f"{f'work with {envs}' if envs else 'in place'}; {when}")


def _is_comparable(wiring: Wiring) -> bool:
    """Not if an entry is at fault, or if a client that shares the hooks took them elsewhere."""
    if any(env not in wiring.envs for env in wiring.hook_envs):
        return False
    return not wiring.duplicates() and all(os.path.exists(one.argv[0]) for one in wiring.entries)


def _require_every_hook(wiring: Wiring) -> None:
    host = wiring.host
    if host.script:
        file = locations.choose(host.script.file)
        if not (file.exists() and scripts.is_ours(file.read_bytes())):
            raise KemoryError(f"Its plugin, {locations.tilde(file)}, is missing.")
    for hook in wiring.hooks:
        if hook.script and not os.access(hook.script, os.X_OK):
            raise KemoryError(f"{locations.tilde(hook.script)} is not executable.")
    if spec := host.hooks or host.hook_scripts:
        possible = Counter(event.kind for event in spec.events)
        present = Counter(hook.kind for hook in wiring.hooks)
        wanted = (*MEMORY_KINDS, *hooks.extra_kinds())
        if missing := [kind for kind in possible - present if kind in wanted]:
            raise KemoryError(f"Hooks are missing: {', '.join(missing)}.")
        if surplus := present - possible:
            raise KemoryError(f"Duplicate hooks run twice: {', '.join(surplus)}.")


_LOOKS: list[Callable[[Wiring], Iterable[Finding]]] = [
    _entry,
    _hooks,
    consent.hook_approval,
    consent.folder_trust,
]
