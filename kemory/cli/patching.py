"""`kemory code plan` and `kemory code apply`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kemory import extras, process, project, text
from kemory.cli import answers, output, person
from kemory.cli.output import JsonFlag
from kemory.errors import Forbidden, UsageError
from kemory.vault.interface import Json

if TYPE_CHECKING:
    from kemory.toolsets.patching.patch import FileChange

app = typer.Typer()

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@app.command()
def plan(
    task: Annotated[list[str], typer.Argument(help="The change that you want.")],
    wanted: Annotated[
        list[str] | None,
        typer.Option("--file", "-f", metavar="FILE", help="A file to show the model. Repeatable."),
    ] = None,
    model: answers.Spec = None,
    base_url: answers.BaseUrl = None,
    json: JsonFlag = False,
) -> None:
    """Have your model plan a change. The plan is saved, and no file is touched."""
    root = _root()
    from kemory.toolsets.models import client, replies
    from kemory.toolsets.patching import planning

    chosen = client.Model.chosen(model, base_url)
    chosen.ready()
    names = [_relative(root, name) for name in wanted or []]
    made, changes = planning.plan(output.vault(), chosen, " ".join(task), names, output.note)
    data = {field: made[field] for field in ("task", "summary", "steps", "model", "usage", "sent")}
    data |= {"saved": bool(changes), "files": _described(changes)}
    output.result(data, lambda: _show(made, changes, stderr=False))
    step = "Saved. To apply it: kemory code apply" if changes else "No edits, so nothing was saved."
    output.note(f"{step} ({replies.say_usage(made['usage'])})")


@app.command()
def apply(
    validate: Annotated[bool, typer.Option("--validate", help="Then run the tests.")] = False,
    test_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="Validate with this command.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last patch back.")] = False,
    json: JsonFlag = False,
) -> None:
    """Show the saved plan's diff, and apply it if you agree. It needs a terminal."""
    if not output.is_interactive() or person.agents_mark():
        raise Forbidden(
            "Only a person may apply or undo a patch, and this is a script or an agent's shell. "
            "Run `kemory code apply` in your own terminal."
        )
    if undo and (validate or test_command):
        raise UsageError("--undo runs no tests. Give it alone.")
    if undo:
        _undo(_root())
    else:
        _apply(_root(), validate, test_command)


def _apply(root: Path, validate: bool, command: str | None) -> None:
    from kemory.toolsets.patching import applying, validation

    saved, changes = applying.pending(root)
    command = command or (validation.command(root) if validate else None)
    _say(f"Task: {text.one_line(saved['task'], 200)}")
    _show(saved, changes, stderr=True)
    if command:
        _say(f"Then this runs, with the model's code and your permissions: {command}", "bold")
    files = text.count(len(changes), "file")
    output.confirm(f"Change {files} in {root}?")
    applying.apply(root, saved, changes)
    output.note(f"Changed {files}. To take it back: kemory code apply --undo")
    result = {"applied": True, "files": _described(changes), "validation": None}
    if not command:
        output.result(result)
        return
    try:
        status = validation.run(root, command)
        ending, exit_code = f"ended with status {status}", 1
    except KeyboardInterrupt:
        status, ending, exit_code = process.INTERRUPTED, "was stopped", process.INTERRUPTED
    tests = {"command": command, "exit_status": status, "passed": status == 0}
    output.result(result | {"validation": tests})
    if status:
        kept = "The patch is still applied. To take it back: kemory code apply --undo"
        output.warn(f"`{command}` {ending}. {kept}", "Error")
        raise typer.Exit(exit_code)
    output.note(f"`{command}` passed.")


def _undo(root: Path) -> None:
    from kemory.toolsets.patching import applying

    task, changes = applying.undoable(root)
    _say(f"The last patch: {text.one_line(task, 200)}")
    for change in changes:
        _say(f"  {'remove' if change.after is None else 'restore'} {change.name}")
    if changes:
        output.confirm("Undo it?")
    applying.undo(root, changes)
    output.note("Undone." if changes else "Its files are as they were already.")
    undone = [{"path": change.name, "action": change.action} for change in changes]
    output.result({"undone": True, "files": undone})


def _root() -> Path:
    extras.require("code")
    from kemory.toolsets.code import files

    return Path(files.root_of(project.find()))


def _relative(root: Path, name: str) -> str:
    path = Path(os.path.realpath(name))
    if not path.is_relative_to(root):
        raise UsageError(f"{name} is outside {root}. Name a file of this repository.")
    return path.relative_to(root).as_posix()


def _described(changes: list[FileChange]) -> list[Json]:
    return [change.describe() for change in changes]


def _show(plan: Json, changes: list[FileChange], *, stderr: bool) -> None:
    """Also with --quiet, and the warnings last, where a long diff cannot push them out of sight."""
    steps = [f"  {number}. {step}" for number, step in enumerate(plan["steps"], 1)]
    for line in [plan["summary"], *steps, ""]:
        _say(line, stderr=stderr)
    for change in changes:
        for line in change.diff.split("\n"):
            _say(line, _STYLES.get(line[:1], ""), stderr=stderr)
    for warning in (one for change in changes for one in change.warnings):
        output.warn(warning)


def _say(line: str, style: str = "", *, stderr: bool = True) -> None:
    output.console(stderr=stderr).print(output.styled(line, style), soft_wrap=True)
