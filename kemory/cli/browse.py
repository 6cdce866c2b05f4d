"""`browse`: where a remote vault's dashboard is."""

import os

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.errors import KemoryError

app = typer.Typer()


@app.command()
def browse(json: JsonFlag = False) -> None:
    """Print the links to a remote vault's dashboard."""
    environment = output.remote_environment()
    dashboard = (os.environ.get("KEMORY_DASHBOARD_URL") or environment.dashboard_url).rstrip("/")
    if not dashboard:
        raise KemoryError(
            f"{environment.name} has no dashboard_url. Add one, or set KEMORY_DASHBOARD_URL."
        )
    links = {page: f"{dashboard}/{page}" for page in ("memories", "namespaces")}
    output.result(links, lambda: output.facts({page.title(): url for page, url in links.items()}))
