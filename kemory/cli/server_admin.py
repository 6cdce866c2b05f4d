"""`server add-user` and the other commands that work on a server's database."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.table import Column

from kemory.cli import output
from kemory.errors import UsageError

if TYPE_CHECKING:
    from kemory.vault.database import Database
    from kemory.vault.interface import Json

_DATABASE_VARIABLE = "KEMORY_DATABASE_URL"

app = typer.Typer()
orgs_app = typer.Typer()
teams_app = typer.Typer()
app.add_typer(orgs_app, name="orgs")
app.add_typer(teams_app, name="teams")

DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        envvar=_DATABASE_VARIABLE,
        help="The server's database, as given to `kemory server run`.",
    ),
]
OrgOption = Annotated[
    str | None, typer.Option("--org", metavar="NAME", help="Needed only if there are several.")
]
Email = Annotated[str, typer.Argument(metavar="EMAIL", help="The user's address.")]
Org = Annotated[str, typer.Argument(metavar="NAME", help="The organisation's name.")]
Team = Annotated[str, typer.Argument(metavar="TEAM", help="The team's name.")]


@app.command("add-user")
def add_user(
    email: Email,
    org: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Their organisation, made if new. Default: the oldest."),
    ] = None,
    admin: Annotated[
        bool, typer.Option("--admin", help="Let them change what others have shared.")
    ] = False,
    restore: Annotated[
        str | None,
        typer.Option(metavar="ID", help="They are this removed user: give their memories back."),
    ] = None,
    url: DatabaseOption = None,
) -> None:
    """Add a user to an organisation, and print their API key once."""
    from kemory.server.accounts import users

    with _opened(url) as database:
        made = users.add_user(database, email, org, admin=admin, restore=restore)
    if earlier := made["earlier_user_id"]:
        output.note(
            "This is a new user, without the memories of the removed one who had this address. "
            f"If they are the same person, run `remove-user`, then `add-user --restore {earlier}`."
        )
    output.result(made, lambda: _show_key(made))


@app.command("users")
def list_users(url: DatabaseOption = None) -> None:
    """List the users, with their organisations and roles."""
    from kemory.server.accounts import users

    with _opened(url) as database:
        items = users.every(database)
    columns: list[str | Column] = ["Email", "In", Column("Id", no_wrap=True)]
    rows = [
        (one["email"], _with_roles(one["orgs"], "name") or one["status"], one["user_id"])
        for one in items
    ]
    output.result({"items": items}, lambda: output.table(columns, rows))


@app.command("remove-user")
def remove_user(
    email: Email,
    org: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only from this organisation.")
    ] = None,
    url: DatabaseOption = None,
) -> None:
    """Shut a user out at once. Their memories are kept for `add-user --restore`."""
    from kemory.server.accounts import users

    with _opened(url) as database:
        done = users.remove(database, email, org)
    output.note(f"Removed {done['email']} from {org or 'this server'}, and revoked their keys.")
    output.note("What they shared stays shared. Their private memories are kept, seen by nobody.")
    output.note(f"To let the same person back in, give `add-user` --restore {done['user_id']}.")
    output.result(done)


@app.command("new-key")
def new_key(
    email: Email,
    org: OrgOption = None,
    name: Annotated[str, typer.Option(help="Which of their keys to replace or make.")] = "default",
    revoke_others: Annotated[
        bool, typer.Option("--revoke-others", help="After a leak: revoke their other keys too.")
    ] = False,
    url: DatabaseOption = None,
) -> None:
    """Replace a user's lost key. The old one stops working."""
    from kemory.server.accounts import users

    with _opened(url) as database:
        made = users.new_key(database, email, org, name, revoke_others=revoke_others)
    output.result(made, lambda: _show_key(made))


@app.command("set-role")
def set_role(
    email: Email,
    role: Annotated[Literal["admin", "member"], typer.Argument(help="The new role.")],
    org: OrgOption = None,
    url: DatabaseOption = None,
) -> None:
    """Make a user an administrator of their organisation, or a plain member."""
    from kemory.server.accounts import users

    with _opened(url) as database:
        done = users.set_role(database, email, role, org)
    output.note(f"The role of {done['email']} in {done['org_name']} is now {role}.")
    output.result(done)


@app.command()
def scrub(url: DatabaseOption = None) -> None:
    """Rewrite the database's files without what was purged. Requests wait meanwhile."""
    from kemory.server.store import open_store

    with closing(open_store(url)) as store:
        store.rewrite()
    output.note("Rewrote the tables. Backups and PostgreSQL's write-ahead log stay as they were.")
    output.result({"status": "rewritten"})


@orgs_app.callback(invoke_without_command=True)
def list_orgs(context: typer.Context, url: DatabaseOption = None) -> None:
    """List the server's organisations, or manage them."""
    if _defers(context, url):
        return
    from kemory.server.accounts import orgs

    with _opened(url) as database:
        items = orgs.every(database)
    rows = [(one["name"], str(one["members"]), one["org_id"]) for one in items]
    output.result({"items": items}, lambda: output.table(["Name", "Members", "Id"], rows))


@orgs_app.command("add")
def add_org(name: Org, url: DatabaseOption = None) -> None:
    """Add an organisation."""
    from kemory.server.accounts import orgs

    with _opened(url) as database:
        made = orgs.add(database, name)
    output.note(f"Added {made['name']}. Next: `kemory server add-user EMAIL --org NAME`.")
    output.result(made)


@orgs_app.command("rename")
def rename_org(
    name: Org,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="What to call it.")],
    url: DatabaseOption = None,
) -> None:
    """Rename an organisation."""
    from kemory.server.accounts import orgs

    with _opened(url) as database:
        done = orgs.rename(database, name, new_name)
    output.note(f"Renamed {name} to {done['name']}.")
    output.result(done)


@orgs_app.command("remove")
def remove_org(name: Org, url: DatabaseOption = None) -> None:
    """Remove an organisation that has no members and no memories."""
    from kemory.server.accounts import orgs

    with _opened(url) as database:
        done = orgs.remove(database, name)
    output.note(f"Removed {name}.")
    output.result(done)


@teams_app.callback(invoke_without_command=True)
def list_teams(context: typer.Context, url: DatabaseOption = None) -> None:
    """List the server's teams, or manage them."""
    if _defers(context, url):
        return
    from kemory.server.accounts import teams

    with _opened(url) as database:
        items = teams.every(database)
    columns: list[str | Column] = ["Name", "Organisation", Column("Id", no_wrap=True), "Members"]
    rows = [
        (one["name"], one["org_name"], one["team_id"], _with_roles(one["members"], "email"))
        for one in items
    ]
    output.result({"items": items}, lambda: output.table(columns, rows))


@teams_app.command("add")
def add_team(team: Team, org: OrgOption = None, url: DatabaseOption = None) -> None:
    """Add a team."""
    from kemory.server.accounts import teams

    with _opened(url) as database:
        made = teams.add(database, team, org)
    output.note(f"Added {made['name']}, whose id is {made['team_id']}.")
    output.result(made)


@teams_app.command("remove")
def remove_team(team: Team, org: OrgOption = None, url: DatabaseOption = None) -> None:
    """Remove a team that has no memories."""
    from kemory.server.accounts import teams

    with _opened(url) as database:
        done = teams.remove(database, team, org)
    output.note(f"Removed {team}.")
    output.result(done)


@teams_app.command("add-member")
def add_member(
    team: Team,
    email: Email,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Let them read the team's memories, not write.")
    ] = False,
    org: OrgOption = None,
    url: DatabaseOption = None,
) -> None:
    """Put a user in a team, or change whether they may write there."""
    from kemory.server.accounts import teams

    with _opened(url) as database:
        done = teams.add_member(database, team, email, can_write=not read_only, org=org)
    output.note(f"{done['email']} is now a {done['role']} in {team}.")
    output.result(done)


@teams_app.command("remove-member")
def remove_member(
    team: Team, email: Email, org: OrgOption = None, url: DatabaseOption = None
) -> None:
    """Take a user out of a team. What they wrote there stays."""
    from kemory.server.accounts import teams

    with _opened(url) as database:
        done = teams.remove_member(database, team, email, org)
    output.note(f"Removed {done['email']} from {team}.")
    output.result(done)


@contextmanager
def _opened(url: str | None) -> Iterator[Database]:
    from kemory.server.store import open_store

    with closing(open_store(url)) as store, store.database() as database:
        yield database


def _defers(context: typer.Context, url: str | None) -> bool:
    """Whether a subcommand follows, which would not see a --database given before it."""
    if context.invoked_subcommand and url and url != os.environ.get(_DATABASE_VARIABLE):
        raise UsageError(f"Put --database after `{context.invoked_subcommand}`.")
    return bool(context.invoked_subcommand)


def _with_roles(rows: list[Json], field: str) -> str:
    return ", ".join(f"{row[field]} ({row['role']})" for row in rows)


def _show_key(made: Json) -> None:
    output.note(f"The API key of {made['email']} in {made['org_name']}. It is not shown again:")
    output.show(made["api_key"])
