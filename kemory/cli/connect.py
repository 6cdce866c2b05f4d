"""Commands that wire clients to kemory."""

import typer

app = typer.Typer()
