"""The steps that connect or disconnect one client. Making a plan writes nothing."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kemory.connect import (
    approvals,
    entries,
    hook_scripts,
    hooks,
    locations,
    plugins,
    scripts,
    sharing,
    status,
)
from kemory.connect.commands import Invocation
from kemory.connect.host import Hooks, Host, Plugin
from kemory.editing.base import refusal
from kemory.editing.document import Document, open_document, read_document
from kemory.editing.plan import Edit

Rewrite = Callable[[bytes | None], bytes | None]
Mutation = Callable[[Document], None]


class Plan:
    """Steps in order, with one edit for each file."""

    def __init__(self) -> None:
        self.steps: list[Edit | plugins.Commands | hook_scripts.MakeExecutable] = []

    def rewrite(self, file: Path, change: Rewrite, *, undo: bool = False) -> None:
        for index, step in enumerate(self.steps):
            if isinstance(step, Edit) and step.path == file:
                both = partial(_in_turn, step.change, change)
                self.steps[index] = Edit(file, both, undo=step.undo and undo)
                return
        self.steps.append(Edit(file, change, undo=undo))

    def edit(self, file: Path, mutation: Mutation, *, undo: bool = False) -> None:
        self.rewrite(file, partial(_mutated, file, mutation), undo=undo)


def connect(host: Host, invocation: Invocation, *, allow_plugin: bool = True) -> Plan:
    if host.server.strict:
        _require_plain_json(host, locations.choose(host.server.file))
    if host.hooks and host.hooks.strict:
        _require_plain_json(host, locations.choose(host.hooks.file))
    plan = Plan()
    plugin = host.plugin
    if plugin and allow_plugin and (shutil.which(plugin.command) or status.has_plugin(host)):
        _add_plugin(plan, host, plugin, invocation)
        _remove_hooks(plan, host, None)
        environment = invocation.environment
        _remove_entries(plan, host, environment.name, invocation.server_name)
        return plan
    if plugin:
        _remove_plugin(plan, host, plugin, None)
    _add(plan, host, invocation)
    return plan


def refresh(host: Host, invocation: Invocation) -> Plan:
    """Bring the hooks in line with `hooks.extra_kinds`, and touch no entry."""
    plan = Plan()
    if host.hooks:
        _edit_hooks(plan, host, host.hooks, partial(hooks.put, host.hooks, invocation))
    _add_scripts(plan, host, invocation)
    return plan


def stand_aside(host: Host, invocation: Invocation, *, with_hooks: bool) -> Plan:
    """Something else gives the client its tools: remove what `connect` would have replaced."""
    plan, env, name = Plan(), invocation.environment.name, invocation.server_name
    if host.plugin:
        inner = plugins.inside(host, host.plugin)
        replaced = status.named(inner, env)
        if all(entry in replaced or entry[0] == name for entry in status.named(inner)):
            _remove_plugin(plan, host, host.plugin, None)
        else:
            plan.steps += stand_aside(inner, invocation, with_hooks=False).steps
    if with_hooks and host.hooks:
        if host.hooks.strict:
            _require_plain_json(host, locations.choose(host.hooks.file))
        _edit_hooks(plan, host, host.hooks, partial(hooks.put, host.hooks, invocation))
    else:
        _remove_hooks(plan, host, None)
    _remove_entries(plan, host, env, name)
    return plan


def disconnect(host: Host, env: str | None, staying: Sequence[Host]) -> Plan:
    """Remove what serves `env`, or all that is ours, but nothing that a staying host needs."""
    plan = Plan()
    if host.plugin:
        _remove_plugin(plan, host, host.plugin, env)
    if not sharing.needing_hooks(host, staying):
        _remove_hooks(plan, host, env)
    if folder := host.hook_scripts:
        for event in folder.events:
            file = hook_scripts.file_of(folder, event)
            plan.rewrite(file, partial(hook_scripts.remove, env), undo=True)
    if host.script:
        plan.rewrite(locations.choose(host.script.file), partial(scripts.remove, env), undo=True)
        _remove_replaced(plan, host)
    if not sharing.needing_entry(host, staying):
        _remove_entries(plan, host, env)
    return plan


def disconnect_entry(host: Host, env: str | None, name: str, staying: Sequence[Host]) -> Plan:
    """Remove the entry of that name. The hooks go with the client's last entry."""
    plan = Plan()
    if name not in dict(status.named(host, env)):
        return plan
    if dict(status.named(host)).keys() == {name}:
        return disconnect(host, env, staying)
    for holder in (host, plugins.inside(host, host.plugin)) if host.plugin else (host,):
        for file in locations.candidates(holder.server.file):
            plan.edit(file, partial(entries.remove_named, holder.server, name), undo=True)
    return plan


def _require_plain_json(host: Host, file: Path) -> None:
    """We could edit a file with comments, but the client would not read it."""
    try:
        json.loads(read_document(file).to_bytes().strip() or b"{}")
    except json.JSONDecodeError as error:
        reason = f"{host.name} ignores it for the comment or stray comma near line {error.lineno}"
        raise refusal(file, reason) from error


def _add(plan: Plan, host: Host, invocation: Invocation) -> None:
    if host.hooks:
        _edit_hooks(plan, host, host.hooks, partial(hooks.put, host.hooks, invocation))
    plan.edit(_server_file(host), partial(entries.put, host.server, invocation))
    _add_scripts(plan, host, invocation)
    _remove_replaced(plan, host)


def _add_scripts(plan: Plan, host: Host, invocation: Invocation) -> None:
    if folder := host.hook_scripts:
        for event in folder.events:
            file = hook_scripts.file_of(folder, event)
            if event.kind in hooks.wanted_kinds(invocation):
                plan.rewrite(file, partial(hook_scripts.put, folder, event, invocation))
                plan.steps.append(hook_scripts.MakeExecutable(file))
            else:
                plan.rewrite(file, partial(hook_scripts.remove, None), undo=True)
    if host.script:
        file = locations.choose(host.script.file)
        plan.rewrite(file, partial(scripts.put, host.script, file, invocation))


def _server_file(host: Host) -> Path:
    """Of the files that the client merges, one that holds our entry already wins."""
    chosen = locations.choose(host.server.file)
    for file in locations.candidates(host.server.file):
        is_sibling = file != chosen and file.parent == chosen.parent
        if is_sibling and entries.find(host.server, read_document(file)):
            return file
    return chosen


def _remove_entries(plan: Plan, host: Host, env: str | None, name: str | None = None) -> None:
    for file in locations.candidates(host.server.file):
        plan.edit(file, partial(entries.remove, host.server, env, name), undo=True)


def _remove_hooks(plan: Plan, host: Host, env: str | None) -> None:
    if host.hooks:
        _edit_hooks(plan, host, host.hooks, partial(hooks.remove, host.hooks, env), undo=True)


def _remove_replaced(plan: Plan, host: Host) -> None:
    if host.script and host.script.replaces:
        for file in locations.candidates(host.server.file):
            plan.edit(file, partial(scripts.remove_replaced, host.script), undo=True)


def _edit_hooks(
    plan: Plan, host: Host, spec: Hooks, mutation: Mutation, *, undo: bool = False
) -> None:
    file = locations.choose(spec.file)
    plan.edit(file, mutation, undo=undo)
    if spec.manifest:  # Which makes the folder a plugin, for as long as it holds our hooks.
        after = read_document(file)
        mutation(after)
        content = json.dumps(spec.manifest["content"], indent=2).encode() + b"\n"
        manifest = Path(os.path.normpath(file.parent / spec.manifest["file"]))
        change = partial(_own_file, content, bool(hooks.find(spec, after)))
        plan.rewrite(manifest, change, undo=undo)
    if spec.approvals_at:
        before, after = read_document(file), read_document(file)
        mutation(after)
        follow = partial(approvals.follow, spec, file, approvals.moves(spec, before, after))
        plan.edit(locations.choose(host.server.file), follow, undo=undo)


def _add_plugin(plan: Plan, host: Host, plugin: Plugin, invocation: Invocation) -> None:
    for file, content in plugins.manifests(plugin).items():
        plan.rewrite(file, partial(_replaced_by, content))
    _add(plan, plugins.inside(host, plugin), invocation)
    if not status.has_plugin(host):
        plan.steps.append(plugins.Commands(plugin, plugin.install))
    plan.edit(locations.choose(plugin.settings_file), partial(plugins.enable, plugin))


def _remove_plugin(plan: Plan, host: Host, plugin: Plugin, env: str | None) -> None:
    inner = plugins.inside(host, plugin)
    if status.launched(inner, env) != status.launched(inner):  # It serves another environment.
        plan.steps += disconnect(inner, env, staying=[]).steps
        return
    settings = locations.choose(plugin.settings_file)
    has_traces = plugins.folder(plugin).exists() or plugins.is_mentioned(
        plugin, read_document(settings)
    )
    if has_traces and shutil.which(plugin.command):
        # It fails for a plugin that only the settings know, which the next step removes.
        plan.steps.append(plugins.Commands(plugin, plugin.uninstall, optional=True))
    plan.edit(settings, partial(plugins.disable, plugin), undo=True)
    generated = [plugins.folder(plugin) / name for name in (plugin.server_file, plugin.hooks_file)]
    for file in reversed([*plugins.manifests(plugin), *generated]):
        plan.rewrite(file, partial(_replaced_by, None), undo=True)


def _mutated(file: Path, mutation: Mutation, raw: bytes | None) -> bytes | None:
    document = open_document(file, raw or b"")
    untouched = document.to_bytes()
    mutation(document)
    return raw if document.to_bytes() == untouched else document.to_bytes()


def _in_turn(first: Rewrite, second: Rewrite, raw: bytes | None) -> bytes | None:
    return second(first(raw))


def _own_file(content: bytes, wanted: bool, old: bytes | None) -> bytes | None:
    """One that someone else wrote stays as it is."""
    if old not in (None, content):
        return old
    return content if wanted else None


def _replaced_by(content: bytes | None, _old: bytes | None) -> bytes | None:
    return content
