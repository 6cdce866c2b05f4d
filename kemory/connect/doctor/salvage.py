"""Our small JSON files: finding one that is damaged, and keeping what can still be read."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from kemory import config, files, paths
from kemory.auth import environments
from kemory.connect.doctor.findings import Context, Finding, Repair, failed
from kemory.connect.locations import tilde
from kemory.errors import MEND, KemoryError
from kemory.paths import VERIFIED_RULES
from kemory.toolsets.rules import verified

Salvage = Callable[[str], tuple[object, list[str]]]  # The new content, and the names in it.
_MEMBER = re.compile(r'"([\w.-]+)"\s*:\s*')


def settings(_: Context) -> Iterator[Finding]:
    try:
        config.saved("toolsets")
    except KemoryError as error:
        repair = _repair(paths.state("config.json"), _settings)
        yield failed("settings", str(error).removesuffix(f" {MEND}"), repair)


def rules(_: Context) -> Iterator[Finding]:
    file = paths.state(VERIFIED_RULES)
    if fault := verified.read().fault:
        detail = fault.replace(file, tilde(file)).partition(" Run `")[0]
        yield failed("verified rules", detail, _repair(file, _rules))


def of_environments() -> Repair:
    return _repair(environments.profiles_path(), _environments)


def _repair(file: str, salvage: Salvage) -> Repair:
    plan = f"Recover what can be read of {tilde(file)}, and keep the damaged file beside it"
    return Repair(plan, partial(_replace, file, salvage))


def _replace(file: str, salvage: Salvage) -> str:
    content, names = salvage(Path(file).read_text("utf-8", "replace"))
    kept = files.keep_damaged(file)
    files.write_atomic(file, json.dumps(content, indent=2).encode())
    return f"Recovered: {', '.join(names) or 'nothing'}. The damaged file is {tilde(kept)}."


def _settings(text: str) -> tuple[object, list[str]]:
    ours = tuple(config.DEFAULTS)
    found = {name: value for name, value in _members(text) if name.startswith(ours)}
    return found, list(found)


def _environments(text: str) -> tuple[object, list[str]]:
    found = {
        name: profile
        for name, profile in _members(text)
        if isinstance(profile, dict) and all(isinstance(one, str) for one in profile.values())
    }
    return found, list(found)


def _rules(_: str) -> tuple[object, list[str]]:
    found = verified.read()
    content = {"rules": found.rules, "retired": found.retired}
    return content, [f"rule {rule['id'][:8]}" for rule in found.rules]


def _members(text: str) -> Iterator[tuple[str, Any]]:
    """Each name that has a whole JSON value, with that value."""
    at = 0
    while match := _MEMBER.search(text, at):
        try:
            value, at = json.JSONDecoder().raw_decode(text, match.end())
        except ValueError, RecursionError:
            at = match.end() + 1
        else:
            if "\\ufffd" not in json.dumps(value):
                yield match[1], value
