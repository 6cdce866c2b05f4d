"""`keys`: API keys for agents that cannot sign in."""

from typing import Annotated

import typer
from rich.table import Column

from kemory.cli import output, views
from kemory.cli.output import JsonFlag, YesFlag
from kemory.vault import keys
from kemory.vault.interface import Json

app = typer.Typer(help="Manage API keys for agents that cannot sign in.")

KeyId = Annotated[
    str, typer.Argument(metavar="ID", help="From `kemory keys list`.", callback=keys.checked_id)
]


@app.command()
def create(
    name: Annotated[str, typer.Option(help="A name that none of your keys has.")],
    platform: Annotated[str, typer.Option("--for", help="The platform that will use it.")] = "",
    description: Annotated[str, typer.Option(help="What it is for.")] = "",
    write: Annotated[bool, typer.Option("--write", help="Let it change memories too.")] = False,
    reason: Annotated[str, typer.Option(help="For the audit trail.")] = keys.DEFAULT_REASON,
    json: JsonFlag = False,
) -> None:
    """Make a key, read-only unless you say otherwise. It is printed once."""
    made = keys.create(
        output.connection(),
        name,
        description=description,
        platform=platform,
        write=write,
        reason=reason,
    )
    output.result(made, lambda: _show_key(made, made["agent_id"]))


@app.command("list")
def list_keys(json: JsonFlag = False) -> None:
    """List your keys."""
    rows = keys.every(output.connection())
    output.result(rows, lambda: _show_list(rows))


@app.command()
def rotate(key_id: KeyId, json: JsonFlag = False) -> None:
    """Replace a key. The old one stops working."""
    made = keys.rotate(output.connection(), key_id)
    output.result(made, lambda: _show_key(made, key_id))


@app.command()
def approve(key_id: KeyId, json: JsonFlag = False) -> None:
    """Let a pending key be used."""
    done = keys.approve(output.connection(), key_id)
    output.result(done, lambda: output.note(f"Approved {key_id}."))


@app.command()
def revoke(key_id: KeyId, yes: YesFlag = False, json: JsonFlag = False) -> None:
    """Stop a key from working, for good."""
    connection = output.connection()
    output.confirm(f"Revoke {key_id}? Whatever uses it will stop working.", yes=yes)
    done = keys.revoke(connection, key_id)
    output.result(done, lambda: output.note(f"Revoked {key_id}."))


@app.command()
def delete(key_id: KeyId, json: JsonFlag = False) -> None:
    """Remove a revoked key from the list."""
    done = keys.delete(output.connection(), key_id)
    output.result(done, lambda: output.note(f"Deleted {key_id}."))


def _show_key(made: Json, key_id: str) -> None:
    output.note(f"The key of {key_id}. It is not shown again:")
    output.show(made["api_key"])
    if made.get("status") == keys.PENDING:
        output.warn(f"It works once approved: kemory keys approve {key_id}")


def _show_list(rows: list[Json]) -> None:
    if not rows:
        output.note("No keys. `kemory keys create --name NAME` makes one.")
        return
    fields = ("agent_id", "agent_name", "status", "agent_description")
    output.table(
        [Column("Id", no_wrap=True), "Name", "Status", "Description", "Last used"],
        ([*views.cells(row, *fields), views.day(row.get("last_active_at"))] for row in rows),
    )
