"""`board` and `inbox`: what the team has for a person."""

from typing import Annotated

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.cli.team import agent_for
from kemory.errors import UsageError

app = typer.Typer()


@app.command()
def board(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="The board.")] = "main",
    watch: Annotated[bool, typer.Option("--watch", help="Redraw it until Ctrl-C.")] = False,
    json: JsonFlag = False,
) -> None:
    """Draw this project's tasks as a kanban."""
    from kemory.cli import team_views
    from kemory.toolsets.team import boards

    if watch and (output.options.json or not output.console().is_terminal):
        raise UsageError("--watch needs a terminal and text output. Run it without --watch.")
    entries = output.vault().entries
    found = boards.board(entries, name)
    if watch:
        team_views.watch(found, lambda: boards.board(entries, name))
    output.result(found, lambda: team_views.show_board(found))


@app.command()
def inbox(
    everything: Annotated[bool, typer.Option("--all", help="Acknowledged ones too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Show the messages that agents have sent you."""
    from kemory.cli import team_views
    from kemory.toolsets.team import messages

    found = messages.inbox(agent_for(None), everything=everything)
    output.result(found, lambda: team_views.show_inbox(found))
