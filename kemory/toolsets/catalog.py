"""The toolsets beside memory, and which of them are on. Hooks import this too.

Each is a package here, with a `toolset` in `tools.py` and `sections` in `briefing.py`.
"""

import os
import sys

from kemory import config, paths
from kemory.errors import KemoryError, UsageError, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType

    from kemory.project import Project
    from kemory.toolsets.brief import Section
    from kemory.toolsets.tool import Toolset
    from kemory.vault.interface import EntryStore

SETTING = "toolsets"
ALWAYS_ON = "memory"
# In the order of their sections in the brief.
OPTIONAL = {
    "rules": "Rules that you have verified, and a guard that enforces them",
    "journal": "Decisions, goals, lessons, known failures and handoffs",
    "team": "Tasks and messages shared between agents",
    "code": "Search of the repository's code, by name or by what it does",
    "models": "Answers from other models, with your own key",
}
# These keep no entries: they add nothing to the brief, and a server does not offer them.
LOCAL = ("code", "models")


def enabled() -> list[str]:
    """Without memory, which is always on."""
    return _among(_split(config.get(SETTING)))


def usable() -> tuple[list[str], str]:
    """For agents, who keep their memory when the settings are damaged. With what to tell them."""
    try:
        return enabled(), ""
    except (KemoryError, OSError) as error:
        cause = explain(error) if isinstance(error, OSError) else error
        return [], f"kemory's optional toolsets are off for now: {cause}"


def saved() -> list[str]:
    """Whatever KEMORY_TOOLSETS says."""
    return _among(_split(config.saved(SETTING)))


def named(names: Iterable[str]) -> list[str]:
    """The optional toolsets among those that a user typed."""
    chosen = _split(",".join(names))
    if unknown := [name for name in chosen if name not in (*OPTIONAL, ALWAYS_ON, "all")]:
        raise UsageError(f"There is no toolset {unknown[0]!r}. There are: {', '.join(OPTIONAL)}.")
    return _among(chosen)


def load(names: Iterable[str]) -> list[Toolset]:
    return [_module(name if name == ALWAYS_ON else f"{name}.tools").toolset for name in names]


def sections(open_entries: Callable[[], EntryStore], project: Project) -> list[Section]:
    """What the toolsets put at the top of the brief. Verified rules hold with their tools off."""
    from kemory.toolsets.brief import TELL_THE_USER, Section

    names, notice = usable()
    found = [Section(TELL_THE_USER, [f"- {notice}"], 1)] if notice else []
    if os.path.exists(paths.state(paths.VERIFIED_RULES)):
        names = _among([*names, "rules"])
    if names := [name for name in names if name not in LOCAL]:
        entries = open_entries()
        for name in names:
            found += _module(f"{name}.briefing").sections(entries, project)
    return found


def _among(chosen: list[str]) -> list[str]:
    return [name for name in OPTIONAL if name in chosen or "all" in chosen]


def _split(listed: str) -> list[str]:
    return listed.lower().replace(",", " ").split()


def _module(name: str) -> ModuleType:
    __import__(f"kemory.toolsets.{name}")  # importlib is one more import for a hook.
    return sys.modules[f"kemory.toolsets.{name}"]
