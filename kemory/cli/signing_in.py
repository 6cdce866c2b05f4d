"""The conversation of signing in, which `login` and `connect` share."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from kemory.auth import account, credentials, environments
from kemory.auth.environments import Environment
from kemory.cli import output
from kemory.errors import Forbidden, KemoryError, SignedOut, UsageError

if TYPE_CHECKING:
    from kemory.auth.device_flow import Code
    from kemory.connect.sign_in import SignedIn

LocalFlag = Annotated[
    bool, typer.Option("--local", help="Sign in with an API key: KEMORY_API_KEY, or typed.")
]
NoBrowserFlag = Annotated[
    bool, typer.Option("--no-browser", help="Show the sign-in page's address without opening it.")
]


def remote_environment() -> Environment:
    """The chosen environment; hosted Kemory if `embedded` is merely the default."""
    environment = output.environment()
    return environments.choose("prod") if environment.is_embedded and not _named() else environment


def log_in(environment: Environment, *, local: bool, no_browser: bool) -> SignedIn:
    from kemory.connect import locations, sign_in

    if environment.is_embedded:
        raise UsageError("The embedded vault needs no sign-in. `kemory envs` lists the others.")
    if issuer := "" if local else sign_in.find_issuer(environment):
        done = sign_in.with_browser(environment, issuer, lambda code: _show(code, no_browser))
        if credentials.key_from_variable():
            output.warn("KEMORY_API_KEY is set, and is used instead of this sign-in.")
    else:
        done = sign_in.with_key(environment, _key(sign_in.vault_url(environment)))
    if done.not_checked:
        output.warn(f"The sign-in is saved, but the vault has not confirmed it. {done.not_checked}")
    else:
        person = f" as {done.email}" if done.email else ""
        org = f" ({done.org_name})" if done.org_name not in ("", done.org_id) else ""
        line = f"Signed in to {done.env}{person}{org}"
        output.note(output.styled("✓ ", "green") + output.styled(line))
    if done.not_encrypted:
        place = locations.tilde(done.credentials)
        output.note(f"Saved in {place}, which only you can read.")
        output.note(f"Not encrypted: {done.not_encrypted}.")
    if done.organisations > 1:
        output.note(f"You are in {done.organisations} organisations: `kemory use` switches.")
    return done


def environment_to_connect(*, ask: bool, local: bool) -> Environment:
    """The very first `connect` on a terminal asks where memories should live."""
    environment = remote_environment() if local else output.environment()
    is_first = environment.is_embedded and not _named() and not environments.last_used()
    return _ask_where() if ask and is_first and output.is_interactive() else environment


def ensure_signed_in(environment: Environment, *, local: bool, no_browser: bool) -> None:
    if environment.is_embedded:
        return
    if local or not account.current(environment).signed_in or _is_refused(environment):
        log_in(environment, local=local, no_browser=no_browser)


def _is_refused(environment: Environment) -> bool:
    from kemory.connect import sign_in

    try:
        sign_in.who(environment, "connect")
    except SignedOut as error:
        if credentials.key_from_variable():
            raise
        output.warn(str(error))
        return True
    except Forbidden:
        raise
    except KemoryError as error:
        output.warn(f"The sign-in could not be checked. {error}")
    return False


def _named() -> bool:
    return bool(output.options.env or os.environ.get("KEMORY_ENV"))


def _show(code: Code, no_browser: bool) -> None:
    from kemory.auth import device_flow

    say = output.console(stderr=True).print  # Even with --quiet: nothing goes on without it.
    say(output.styled("To sign in, open this page on any device and confirm the code:\n"))
    say(output.styled(f"  {code.page_with_code}", "cyan"), soft_wrap=True)
    say(output.styled(f"  {code.code}\n", "bold"))
    if not no_browser and device_flow.has_browser():
        device_flow.open_in_browser(code.page_with_code)
    output.note("Waiting for you to confirm (Ctrl+C cancels)…")


def _key(url: str) -> str:
    if key := credentials.key_from_variable():
        return key
    if not output.is_interactive():
        raise UsageError(f"Signing in to {url} needs an API key. Put it in KEMORY_API_KEY.")
    typed = ""
    while not typed:
        typed = typer.prompt(f"API key for {url} (hidden)", hide_input=True, err=True).strip()
    return typed


def _ask_where() -> Environment:
    import questionary
    from prompt_toolkit.output import create_output

    from kemory.auth import profiles

    screen = create_output(sys.stderr)  # Stdout may be a pipe that awaits JSON.
    choices = [
        questionary.Choice("On this machine (no account; nothing leaves it)", "embedded"),
        questionary.Choice("In hosted Kemory (sign in with a browser)", "prod"),
        questionary.Choice("On your own server", "own"),
    ]
    answer = questionary.select("Where should memories live?", choices, output=screen).unsafe_ask()
    if answer != "own":
        return environments.choose(answer)
    while True:
        url = questionary.text("Its address (https://…):", output=screen).unsafe_ask().strip()
        try:
            profiles.check_address(url)
            name = questionary.text("A short name for it:", "team", output=screen).unsafe_ask()
            return profiles.add(name, url)
        except KemoryError as error:
            output.warn(str(error), "Error")
