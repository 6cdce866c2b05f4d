"""`telemetry`: the hosted account's usage analytics."""

from typing import Annotated, Literal

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.vault.telemetry import preference

app = typer.Typer()


@app.command()
def telemetry(
    action: Annotated[Literal["on", "off", "status"], typer.Argument(help="Set it, or show it.")],
    json: JsonFlag = False,
) -> None:
    """Choose whether hosted Kemory keeps usage analytics for your account."""
    setting = preference(output.connection(), None if action == "status" else action == "on")
    state = "on" if setting["opted_in"] else "off"
    output.result(setting, lambda: output.show(f"Telemetry is {state} for this account."))
