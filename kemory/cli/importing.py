"""Bringing in memories from a file, and past prompts from clients' transcripts."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kemory import text
from kemory.auth.environments import Environment
from kemory.cli import output
from kemory.cli.memories import NoRedact
from kemory.cli.output import JsonFlag, YesFlag
from kemory.cli.progress import progress_bar
from kemory.errors import Cancelled, KemoryError, UsageError
from kemory.vault.interface import Json

app = typer.Typer()

_WARNINGS = {
    "redacted": "Secrets or private text were withheld from {}. --no-redact keeps a false alarm.",
    "changed_here": "For {}, the vault has another version, and keeps its own.",
    "merged": "The vault took {} for a repeat, and merged each with the memory that it is like.",
    "inactive": "Left out {} superseded or expired: a remote vault cannot hold those.",
}


@app.command("import")
def import_(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="An export, JSON Lines or Markdown. Or - for stdin."),
    ] = None,
    clients: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="CLIENT",
            help="Your past prompts in claude-code, codex, gemini-cli, copilot-cli or all.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="For rows that name none. Default: this project."),
    ] = None,
    no_redact: NoRedact = False,
    yes: YesFlag = False,
    json: JsonFlag = False,
) -> None:
    """Bring in memories from a file, or your past prompts from a client."""
    if file and not clients:
        _import_file(file, namespace, redact=not no_redact)
    elif not clients or file:
        raise UsageError("Give either a file or a client: kemory import notes.md, or --from codex.")
    elif namespace or no_redact:
        raise UsageError("--namespace and --no-redact are for a file, not for --from.")
    else:
        output.result(_import_prompts(output.environment(), _known(clients), yes=yes))


def offer_past_prompts(environment: Environment, connected: list[str]) -> None:
    """For `connect`, which has succeeded whatever comes of this."""
    if not output.is_interactive() or output.options.json:
        return
    from kemory.hook import past

    try:
        if clients := [client for client in connected if client in past.CLIENTS]:
            _import_prompts(environment, clients, unasked=True)
    except Cancelled:
        output.note("`kemory import --from all` does it later.")
    except KemoryError as error:
        output.warn(f"Past prompts were not imported: {error}")


def _import_file(file: Path, namespace: str | None, *, redact: bool) -> None:
    from kemory.toolsets.importing.operation import import_file

    is_stdin = str(file) == "-"
    source = sys.stdin.fileno() if is_stdin else file.expanduser()
    if not is_stdin and not (file.expanduser().exists() and not file.expanduser().is_dir()):
        raise UsageError(f"{file} is not a file. Give an export, JSON Lines or Markdown.")
    with open(source, "rb", closefd=not is_stdin) as stream, progress_bar() as progress:
        try:
            done = import_file(
                output.vault(),
                stream,
                suffix=file.suffix,
                namespace=namespace,
                redact=redact,
                progress=progress,
            )
        except UsageError as error:
            raise UsageError(f"{'The input' if is_stdin else file}: {error}") from None
    for name, warning in _WARNINGS.items():
        if done.get(name):
            output.warn(warning.format(text.count(done[name], "row")))
    if ignored := done["ignored_fields"]:
        names = text.one_line(", ".join(ignored), 200)
        output.warn(f"These fields were not kept: {names}. Put such data under metadata.")
    known = f"; {done['already_there']:,} already there" if done["already_there"] else ""
    summary = f"Imported {text.count(done['added'], 'memory', 'memories')}{known}."
    output.result(done, lambda: output.note(summary))


def _known(clients: list[str]) -> list[str]:
    from kemory.hook import past

    names = [name.strip().lower() for given in clients for name in given.split(",")]
    if unknown := [name for name in names if name not in (*past.CLIENTS, "all")]:
        raise UsageError(f"--from takes {', '.join(past.CLIENTS)} or all, not {unknown[0]!r}.")
    return [client for client in past.CLIENTS if client in names or "all" in names]


def _import_prompts(
    environment: Environment, clients: list[str], *, yes: bool = False, unasked: bool = False
) -> Json:
    from kemory.connect.locations import tilde
    from kemory.hook import past
    from kemory.hook.destination import Destination
    from kemory.vault import bulk, open_vault
    from kemory.vault.search.meaning import Meaning

    if not environment.is_embedded:
        open_vault(environment).prove_round_trip()  # Or they would wait for whoever signs in.
    destination, added = Destination(environment), 0
    try:
        with progress_bar() as progress:
            found = past.find(destination, clients, progress)
        if found.prompts or not unasked:
            for problem in found.unread:
                output.warn(f"Left out {problem}.")
            if found.capture_off:
                output.note(f"Left out {text.count(found.capture_off, 'session')}: capture is off.")
        if found.prompts:
            where = "on this machine" if environment.is_embedded else f"at {environment.name}"
            count = (
                f"{text.count(found.prompts, 'past prompt')} from "
                f"{text.count(len(found.sessions), 'session')} in "
                f"{text.count(found.projects, 'project')}"
            )
            output.confirm(f"Import {count}, redacted, into the vault {where}?", yes=yes)
            with progress_bar() as progress:
                added = past.keep(found, progress)
                if environment.is_embedded:
                    bulk.embed_all(Meaning(destination.database).vectors(), progress)
            sent = "" if environment.is_embedded else " They are being sent in the background."
            output.note(f"Imported {text.count(added, 'prompt')}.{sent}")
        elif not unasked:
            folders = ", ".join(tilde(past.folder(client)) for client in clients)
            output.note(f"Found no new prompts in {folders}.")
    finally:
        destination.close()
    counts = {"sessions": len(found.sessions), "projects": found.projects}
    return {"added": added, **counts, "capture_off": found.capture_off, "unread": found.unread}
