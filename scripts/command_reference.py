"""Writes docs/commands.md from the commands' own help."""

import inspect
from pathlib import Path

import typer

from kemory.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
HEADER = """\
<!-- Generated from the commands' help by `make docs`. -->
# Commands

The options of `kemory` itself work with every command, in any position.
"""


def commands(command=None, path="kemory"):
    """Each command that the help lists, with the words that call it."""
    command = command or typer.main.get_command(app)
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from commands(child, f"{path} {name}")


def parameters(command):
    return [parameter for parameter in command.params if not parameter.hidden]


def section(path, command):
    context = command.context_class(command, info_name=path)
    usage = [word for word in command.collect_usage_pieces(context) if word != "[OPTIONS]"]
    level = "##" if path.count(" ") < 2 else "###"
    lines = [f"{level} `{' '.join([path, *usage])}`", "", inspect.cleandoc(command.help or "")]
    records = [parameter.get_help_record(context) for parameter in parameters(command)]
    options = [f"- `{names}`: {' '.join(text.split())}" for names, text in records]
    return "\n".join([*lines, "", *options]).rstrip()


def page():
    return "\n".join([HEADER, *(section(*command) + "\n" for command in commands())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
