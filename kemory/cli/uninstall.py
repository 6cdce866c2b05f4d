"""`kemory uninstall`."""

from typing import Annotated

import typer

from kemory import paths
from kemory.auth import credentials
from kemory.cli import outcomes as report
from kemory.cli import output, restarting
from kemory.errors import KemoryError
from kemory.text import count

app = typer.Typer()

PurgeFlag = Annotated[
    bool,
    typer.Option("--purge", help="Also delete this machine's vault, backups, settings and models."),
]


@app.command()
def uninstall(
    purge: PurgeFlag = False, dry_run: output.DryRunFlag = False, yes: output.YesFlag = False
) -> None:
    """Disconnect every client, sign out, and say how to remove the program."""
    from kemory.connect import locations, origin, removal

    state, command = locations.tilde(paths.state()), origin.removal_command()
    undelivered = _warn_of_undelivered(purge)
    if not dry_run:
        erasing = f"Disconnect, sign out and delete every memory in {state} for good?"
        output.confirm(erasing if purge else "Disconnect every client and sign out?", yes=yes)
    outcomes = removal.disconnect_everything(dry_run=dry_run, consent=restarting.consent(yes))
    signed_out = _sign_out(dry_run)
    failed = any(outcome.error for outcome in outcomes)
    # A client that is still connected would start a new vault, and its backups may be needed.
    purged = purge and not failed and not dry_run
    left = removal.purge() if purged else []

    steps = [] if dry_run else report.restart_step(outcomes)
    if purged:
        output.note(f"Deleted the vault, backups and settings in {state}, and any models.")
        if left:
            output.note(f"Left there: {', '.join(left)}.")
    elif purge and not failed:
        output.note(f"Would delete the vault, backups and settings in {state}, and any models.")
    else:
        output.note(f"Your memories stay in {state}." + ("" if purge else " --purge deletes them."))
    if failed:
        steps.append("Put the errors above right, then run this command again.")
    elif not dry_run:
        steps.append("In any repository that you connected: kemory disconnect --scope project")
        steps.append(f"Remove the program: {command}")
    data = {
        "dry_run": dry_run,
        "signed_out": signed_out,
        "undelivered": undelivered,
        "purged": purged,
        "left": left,
        "removal_command": command,
    }
    report.disconnected(outcomes, steps, data)


def _warn_of_undelivered(purge: bool) -> dict[str, int]:
    from kemory.connect import removal

    try:
        undelivered = removal.undelivered()
    except KemoryError as error:  # A damaged vault must not stop anyone from leaving.
        output.warn(f"Could not look for undelivered prompts. {error}")
        return {}
    for env, number in undelivered.items():
        fate = "--purge deletes them" if purge else "they stay on this machine"
        output.warn(
            f"{count(number, 'captured prompt')} did not reach {env} yet, and {fate}. "
            f"Signing in delivers them: kemory login --env {env}"
        )
    return undelivered


def _sign_out(dry_run: bool) -> list[str]:
    from kemory.connect import removal

    names = [environment.name for environment in removal.signed_in()]
    for done in [] if dry_run else removal.sign_out():
        if "not_revoked" in done:
            output.warn(
                f"The sign-in to {done['env']} was not revoked: end it in your account's settings. "
                f"The cause: {done['not_revoked']}"
            )
    if names:
        output.note(f"{'Would sign' if dry_run else 'Signed'} out of {', '.join(names)}.")
    if credentials.key_from_variable():
        output.warn("KEMORY_API_KEY is set, and still signs you in.")
    return names
