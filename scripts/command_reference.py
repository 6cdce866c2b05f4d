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


def placeholder(argument):
    name = (argument.metavar or argument.name).strip("[].").upper()
    name += "..." if argument.nargs == -1 else ""
    return name if argument.required else f"[{name}]"


def section(path, command):
    context = command.context_class(command, info_name=path)
    usage, lines = [path], []
    for parameter in parameters(command):
        names, text = parameter.get_help_record(context)
        if parameter.param_type_name == "argument":
            usage.append(placeholder(parameter))
            names, text = usage[-1].strip("[]"), parameter.help or ""
        lines.append(f"- `{names}`: {' '.join(text.split())}")
    if getattr(command, "commands", None):
        usage.append("[COMMAND]" if command.invoke_without_command else "COMMAND")
    heading = f"{'##' if path.count(' ') < 2 else '###'} `{' '.join(usage)}`"
    return "\n".join([heading, "", inspect.cleandoc(command.help or ""), "", *lines]).rstrip()


def page():
    return "\n".join([HEADER, *(section(*command) + "\n" for command in commands())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
