"""The steps that connect or disconnect one client. Making a plan writes nothing."""

import json
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from kemory.connect import approvals, entries, hooks, locations, plugins, scripts, status
from kemory.connect.commands import Invocation
from kemory.connect.registry import Hooks, Host, Plugin
from kemory.editing.base import refusal
from kemory.editing.document import Document, open_document
from kemory.editing.plan import Edit

Rewrite = Callable[[bytes | None], bytes | None]
Mutation = Callable[[Document], None]


class Plan:
    """Steps in order, with one edit for each file."""

    def __init__(self) -> None:
        self.steps: list[Edit | plugins.Commands] = []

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
    if host.hooks and host.hooks.strict:
        _require_plain_json(host, locations.choose(host.hooks.file))
    plan = Plan()
    plugin = host.plugin
    if plugin and allow_plugin and (shutil.which(plugin.command) or status.has_plugin(host)):
        _add_plugin(plan, host, plugin, invocation)
        _remove_hooks(plan, host, None)
        environment = invocation.environment
        _remove_entries(plan, host, environment.name, environment.server_name)
        return plan
    if plugin:
        _remove_plugin(plan, host, plugin, None)
    _add(plan, host, invocation)
    return plan


def disconnect(host: Host, env: str | None, staying: Iterable[Host]) -> Plan:
    """Remove what serves `env`, or all that is ours, but no hooks that a staying host reads."""
    plan = Plan()
    if host.plugin:
        _remove_plugin(plan, host, host.plugin, env)
    if not any(_shares_hooks(host, other) and status.of(other).connected for other in staying):
        _remove_hooks(plan, host, env)
    if host.script:
        plan.rewrite(locations.choose(host.script.file), partial(scripts.remove, env), undo=True)
        _remove_replaced(plan, host)
    _remove_entries(plan, host, env)
    return plan


def _require_plain_json(host: Host, file: Path) -> None:
    """We could edit a file with comments, but the client would not read it."""
    try:
        json.loads(status.read(file).to_bytes().strip() or b"{}")
    except json.JSONDecodeError as error:
        reason = f"{host.name} ignores it for the comment or stray comma near line {error.lineno}"
        raise refusal(file, reason) from error


def _add(plan: Plan, host: Host, invocation: Invocation) -> None:
    if host.hooks:
        _edit_hooks(plan, host, host.hooks, partial(hooks.put, host.hooks, invocation))
    plan.edit(_server_file(host), partial(entries.put, host.server, invocation))
    if host.script:
        file = locations.choose(host.script.file)
        plan.rewrite(file, partial(scripts.put, host.script, file, invocation))
        _remove_replaced(plan, host)


def _server_file(host: Host) -> Path:
    """Of the files that the client merges, one that holds our entry already wins."""
    chosen = locations.choose(host.server.file)
    for file in locations.candidates(host.server.file):
        is_sibling = file != chosen and file.parent == chosen.parent
        if is_sibling and entries.find(host.server, status.read(file)):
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
    if spec.approvals_at:
        before, after = status.read(file), status.read(file)
        mutation(after)
        follow = partial(approvals.follow, spec, file, approvals.moves(spec, before, after))
        plan.edit(locations.choose(host.server.file), follow, undo=undo)


def _shares_hooks(host: Host, other: Host) -> bool:
    if not (host.hooks and other.hooks):
        return False
    return locations.choose(host.hooks.file) == locations.choose(other.hooks.file)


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
        plugin, status.read(settings)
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


def _replaced_by(content: bytes | None, _old: bytes | None) -> bytes | None:
    return content
