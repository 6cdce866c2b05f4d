"""The help of `kemory hook …`. The hooks themselves run from `__main__`, without typer."""

from typing import Annotated

import typer

from kemory.hook.dialects import DIALECTS

app = typer.Typer(help="What clients run by themselves. Each reads JSON on stdin and exits 0.")

Agent = Annotated[str, typer.Option(help=f"The calling client: {', '.join(DIALECTS)}.")]


@app.command()
def session_start(agent: Agent = "claude-code") -> None:
    """Print the brief for a new session."""


@app.command()
def prompt(
    agent: Agent = "claude-code",
    event: Annotated[str | None, typer.Option(help="Overrides the input's event.")] = None,
) -> None:
    """Start a turn: print the brief if it is due, and store a prompt that no transcript holds."""


@app.command()
def guard(agent: Agent = "claude-code") -> None:
    """Deny a command or an edit that a verified rule forbids."""


@app.command()
def capture(
    agent: Agent = "claude-code",
    transcript: Annotated[str | None, typer.Option(help="Overrides the input's path.")] = None,
    session_id: Annotated[str | None, typer.Option(help="Overrides the input's id.")] = None,
    event: Annotated[str | None, typer.Option(help="Overrides the input's event.")] = None,
) -> None:
    """Store the session's new prompts, with secrets redacted."""


@app.command()
def failure(agent: Agent = "claude-code") -> None:
    """Print the journal's fix for the error of a command that has just failed."""
