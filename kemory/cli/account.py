"""Commands about who you are, and in which vault."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from kemory import paths
from kemory.auth import account, credentials, environments, own_servers
from kemory.auth.environments import Environment
from kemory.cli import output, signing_in
from kemory.errors import KemoryError, UsageError

app = typer.Typer()
envs = typer.Typer()
app.add_typer(envs, name="envs")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="What --env calls it.")]


@app.command()
def login(
    no_browser: signing_in.NoBrowserFlag = False, local: signing_in.LocalFlag = False
) -> None:
    """Sign in to a remote vault (hosted Kemory, unless you chose another)."""
    before = output.environment()
    done = signing_in.log_in(signing_in.remote_environment(), local=local, no_browser=no_browser)
    if before.name != done.env:
        output.note(f"Commands now use {done.env}. Run `kemory connect` to move your clients too.")
    output.result(asdict(done))


@app.command()
def logout() -> None:
    """Sign out, and revoke the sign-in."""
    from kemory.connect import sign_in

    done = sign_in.log_out(signing_in.remote_environment())
    if "not_revoked" in done:
        output.warn(
            "The sign-in is gone from this machine, but was not revoked: end it in your account's "
            f"settings. The cause: {done['not_revoked']}"
        )
    elif done["was_signed_in"]:
        output.note(f"Signed out of {done['env']}.")
        output.note("To keep memories on this machine instead: `kemory connect --env embedded`.")
    else:
        output.note(f"You were not signed in to {done['env']}.")
    if credentials.key_from_variable():
        output.warn("KEMORY_API_KEY is set, and still signs you in.")
    output.result(done)


@app.command()
def whoami() -> None:
    """Show the account, organisation and vault in use."""
    environment = output.environment()
    if environment.is_embedded:
        place = _place(environment)
        facts = {"Account": "none needed", "Environment": environment.name, "Vault": place}
        data = {"env": environment.name, "account": None, "vault": place}
        output.result(data, lambda: output.facts(facts))
        return
    from kemory.connect import sign_in

    me = sign_in.who(environment, "whoami")
    output.result(me, lambda: _show_me(me, environment))


@app.command()
def orgs() -> None:
    """List your organisations."""
    from kemory.connect import sign_in

    rows = sign_in.organisations(_with_organisations(), "orgs")
    output.result(rows, lambda: _show_organisations(rows))


@app.command()
def use(
    org: Annotated[
        str | None, typer.Argument(help="A name, an id, or the start of one. Omit it to list them.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Go back to your default one.")] = False,
) -> None:
    """Choose the organisation that commands and clients work in."""
    from kemory.connect import sign_in

    if org and clear:
        raise UsageError("Give an organisation or --clear, not both.")
    if not (org or clear):
        orgs()
        output.note("Switch with `kemory use NAME`.")
        return
    me = sign_in.use(_with_organisations(), org)
    output.note(f"Now working in {me.get('org_name') or me.get('org_id') or org}.")
    output.result(me)


@envs.callback(invoke_without_command=True)
def list_environments(context: typer.Context) -> None:
    """List the vaults that this machine knows, or add your own."""
    if context.invoked_subcommand:
        return
    chosen = output.environment().name
    items: list[dict[str, Any]] = [
        _describe(one) | {"active": one.name == chosen} for one in environments.known().values()
    ]
    rows: list[tuple[str, ...]] = [
        ("*" * one["active"], one["name"], one["vault"], "signed in" * one["signed_in"])
        for one in items
    ]
    output.result({"items": items}, lambda: output.table(["", "Name", "Vault", ""], rows))


@envs.command()
def add(
    name: NameArgument,
    url: Annotated[str, typer.Argument(metavar="URL", help="The vault's address.")],
    issuer: Annotated[
        str, typer.Option(metavar="URL", help="Its OpenID issuer, if the vault does not name one.")
    ] = "",
) -> None:
    """Add a vault of your own."""
    from kemory.auth import profiles

    added = profiles.add(name, url, issuer)
    try:
        about = own_servers.ask(added.url)
    except KemoryError:
        about = {}
        output.warn(f"{added.url} does not answer now. Check the address.")
    issuer = added.issuer or str(about.get("issuer") or "")
    if about:
        way = f"through {issuer}" if issuer else "with an API key from whoever runs it"
        output.note(f"It is a kemory server. You sign in {way}.")
    output.note(f"Added {added.name}. Next: `kemory connect --env {added.name}`.")
    output.result(_describe(added) | {"issuer": issuer})


@envs.command()
def remove(name: NameArgument) -> None:
    """Forget a vault that you added. Its memories stay on its server."""
    from kemory.auth import profiles

    profiles.remove(name)
    output.note(f"Removed {name}. If clients still use it, run `kemory connect` or `disconnect`.")
    output.result({"removed": name.lower()})


def _with_organisations() -> Environment:
    environment = output.environment()
    if environment.is_embedded:
        raise UsageError("The embedded vault has no organisations. Run `kemory login` first.")
    return environment


def _place(environment: Environment) -> str:
    from kemory.vault.database import FILE_NAME

    return paths.state(FILE_NAME) if environment.is_embedded else account.current(environment).url


def _describe(environment: Environment) -> dict[str, Any]:
    saved = credentials.load(environment)
    url = saved.url if saved else environment.url
    return {
        "name": environment.name,
        "vault": _place(environment) if environment.is_embedded else url,
        "issuer": environment.issuer,
        "signed_in": bool(saved),
    }


def _show_me(me: dict[str, Any], environment: Environment) -> None:
    teams = [
        # With the id, where the vault gives it, since that is what --team takes.
        str(team.get("name")) + (f" ({team['team_id']})" if team.get("team_id") else "")
        for team in me.get("teams") or ()
        if isinstance(team, dict)
    ]
    output.facts(
        {
            "Account": me.get("email") or me.get("user_id"),
            "Organisation": me.get("org_name") or me.get("org_id"),
            "Role": me.get("org_role"),
            "Teams": ", ".join(teams),
            "Environment": environment.name,
            "Vault": _place(environment),
            "Signed in by": credentials.key_from_variable() and "KEMORY_API_KEY",
        }
    )


def _show_organisations(rows: list[dict[str, Any]]) -> None:
    fields = ("name", "org_type", "role", "org_id")
    cells = [
        ["*" if row.get("active") else "", *(str(row.get(name) or "") for name in fields)]
        for row in rows
    ]
    output.table(["", "Name", "Type", "Role", "Id"], cells)
