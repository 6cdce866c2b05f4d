"""`outbox`: captured prompts that a remote vault does not have yet."""

from contextlib import closing
from typing import Annotated

import typer
from rich.table import Column

from kemory import clock
from kemory.auth import account
from kemory.cli import output
from kemory.cli.output import YesFlag
from kemory.errors import NotFound
from kemory.text import count
from kemory.vault import background, outbox
from kemory.vault.database import Database
from kemory.vault.interface import Json

app = typer.Typer()

AccountArgument = Annotated[
    str, typer.Argument(metavar="ACCOUNT", help="Whose prompts, as `kemory outbox` shows it.")
]


@app.callback(invoke_without_command=True)
def list_waiting(context: typer.Context) -> None:
    """List the prompts that wait to be sent to a remote vault."""
    if not context.invoked_subcommand:
        groups = _groups()
        output.result({"items": groups}, lambda: _show(groups))


@app.command()
def adopt(former: AccountArgument, yes: YesFlag = False) -> None:
    """Send another key's or account's prompts to the one in use, as after a key's rotation."""
    from kemory.connect import sign_in

    environment, batches = output.remote_environment(), _batches_of(former)
    me, owner = sign_in.who(environment, "outbox adopt"), account.current(environment)
    person = me.get("email") or me.get("user_id") or "the key in use"
    org = me.get("org_name") or me.get("org_id")
    target = f"{person}{f' ({org})' if org else ''} at {owner.url}"
    output.confirm(f"Send {batches} to {target}?", yes=yes)
    with closing(Database()) as database:
        adopted = outbox.Outbox(database, owner).adopt(former)
    background.wake(environment)
    output.note(f"On the way to {target}.")
    output.result({"adopted": adopted, "account": owner.id})


@app.command()
def discard(former: AccountArgument, yes: YesFlag = False) -> None:
    """Delete an account's waiting prompts without sending them."""
    batches = _batches_of(former)
    output.confirm(f"Delete {batches} for good?", yes=yes)
    with closing(Database()) as database:
        discarded = outbox.discard(database, output.remote_environment().name, former)
    output.note(f"Deleted {batches}.")
    output.result({"discarded": discarded})


def _groups() -> list[Json]:
    owner = account.current(output.remote_environment())
    with closing(Database()) as database:
        return [
            dict(group) | {"yours": group["account"] in (owner.id, "")}
            for group in outbox.waiting(database)
            if group["environment"] == owner.environment
        ]


def _batches_of(former: str) -> str:
    for group in _groups():
        if group["account"] == former:
            return f"{count(group['count'], 'batch', 'batches')} of prompts captured for {former}"
    raise NotFound(f"No prompts wait for {former!r}. `kemory outbox` lists the accounts.")


def _show(groups: list[Json]) -> None:
    if not groups:
        output.note("Nothing waits to be sent.")
        return
    output.table(
        [Column("Account", no_wrap=True), "", "Batches", "Since", "Last error"],
        (
            [
                group["account"] or "the first to sign in",
                "yours" * group["yours"],
                str(group["count"]),
                clock.local_day(group["since"]),
                group["error"] or "",
            ]
            for group in groups
        ),
    )
    if not all(group["yours"] for group in groups):
        output.note("If another is yours too, as an old key is: `kemory outbox adopt ACCOUNT`.")
