"""`kemory mcp …`."""

import typer

from kemory.cli import connect, output

app = typer.Typer(help="Run the MCP server, or add it to a client.")
app.command()(connect.install)


@app.command()
def serve() -> None:
    """Speak MCP on stdin and stdout. Clients start this themselves."""
    from kemory.bridge.serve import serve

    raise typer.Exit(serve(output.options.env))
