"""Writes the table of clients in docs/clients.md from hosts/."""

import re
from pathlib import Path

from kemory.connect import registry

PAGE = Path(__file__).parents[1] / "docs" / "clients.md"
TABLE = re.compile(r"(?<=<!-- Generated from hosts/ by `make docs`. -->\n)(?:\|.*\n)*")
HEADER = ("Id", "Client", "MCP entry", "Automatic memory", "Hooks", "Moved by", "Run for real")
SYSTEMS = {"linux": "Linux ", "macos": "macOS ", "windows": "Windows ", "default": ""}


def usual_path(patterns):
    """The first that needs no variable, pointer file or wildcard."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        path = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", pattern).replace("${APP}", "APP")
        if path.startswith(("~", "APP")):
            return f"`{path}`"
    raise ValueError(f"{patterns} has no usual path")


def describe(location):
    by_system = location if isinstance(location, dict) else {"default": location}
    return "; ".join(SYSTEMS[system] + usual_path(each) for system, each in by_system.items())


def row(host):
    section = host.hooks or host.script
    hooks = section.file if section else host.hook_scripts and host.hook_scripts.folder
    variables = set(re.findall(r"\$\{(\w+)", str([host.server.file, hooks])))
    return (
        f"`{host.id}`",
        host.name,
        describe(host.server.file),
        ", ".join(host.memory) or "none",
        "the same file" if hooks == host.server.file else describe(hooks) if hooks else "",
        ", ".join(f"`{name}`" for name in sorted(variables - {"APP", "LOCALAPPDATA"})),
        "yes" if host.run_for_real else "no",
    )


def page():
    rows = [HEADER, ["---"] * len(HEADER), *map(row, registry.shipped().values())]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
    return TABLE.sub(lambda _: table, PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
