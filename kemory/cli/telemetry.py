"""`telemetry`: the hosted account's usage analytics."""

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.vault import telemetry

app = typer.Typer(help="Choose whether hosted Kemory keeps usage analytics for your account.")


@app.command()
def on(json: JsonFlag = False) -> None:
    """Allow usage analytics."""
    _report(True)


@app.command()
def off(json: JsonFlag = False) -> None:
    """Opt out of usage analytics."""
    _report(False)


@app.command()
def status(json: JsonFlag = False) -> None:
    """Show the setting."""
    _report(None)


def _report(opted_in: bool | None) -> None:
    setting = telemetry.preference(output.connection(), opted_in)
    state = "on" if setting["opted_in"] else "off"
    output.result(setting, lambda: output.show(f"Telemetry is {state} for this account."))
