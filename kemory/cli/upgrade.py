"""Commands about this copy of kemory: updating it, and completing its name in a shell."""

from enum import StrEnum
from typing import Annotated

import typer

from kemory import __version__
from kemory.cli import output
from kemory.cli.app import COMPLETION_VARIABLE

app = typer.Typer()


class Shell(StrEnum):
    bash = "bash"
    zsh = "zsh"
    fish = "fish"
    powershell = "powershell"


@app.command()
def upgrade(
    check: Annotated[
        bool, typer.Option("--check", help="Only say if there is a newer one.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # As in 0.19.0.
) -> None:
    """Say where this copy came from, and how to update it."""
    from kemory.connect import origin, updates
    from kemory.redaction import redact

    source = origin.find()
    update = updates.check(source)
    steps = [] if check or update.available is False else list(map(redact, updates.steps(source)))
    place = redact(source.place)
    verdict = {True: "available", False: "none", None: "unknown"}[update.available]

    def render() -> None:
        facts = {"Version": __version__, "Installer": source.installer, "Source": place}
        output.facts(facts | {"Update": f"{verdict}. {update.detail}"})
        if steps:
            output.show("\nTo update, run this and then restart your clients:")
        for step in steps:
            output.show(f"  {step}")
        if check and update.available:
            output.note("`kemory upgrade` says how to get it.")

    found = {"version": __version__, "installer": source.installer, "kind": source.kind}
    news = {"update_available": update.available, "detail": update.detail, "commands": steps}
    output.result(found | {"source": place} | news, render)


@app.command()
def completion(shell: Annotated[Shell, typer.Argument(help="The shell to complete in.")]) -> None:
    """Print the script that completes kemory's commands in a shell."""
    from typer._completion_shared import get_completion_script

    script = get_completion_script(
        prog_name="kemory", complete_var=COMPLETION_VARIABLE, shell=shell
    )
    output.result({"shell": shell, "script": script}, lambda: print(script))
