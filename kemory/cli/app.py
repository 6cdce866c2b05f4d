"""The command tree, and the one place where errors become exit codes."""

import io
import os
import sys
from typing import Annotated

import typer

from kemory import __version__
from kemory.cli import (
    account,
    ask,
    audit,
    browse,
    chat,
    code,
    connect,
    context,
    doctor,
    embeddings,
    hook,
    importing,
    journal,
    keys,
    mcp,
    memories,
    outbox,
    output,
    overview,
    patching,
    rules,
    server,
    settings,
    team,
    telemetry,
    toolsets,
    uninstall,
    upgrade,
)
from kemory.errors import Cancelled, KemoryError, MissingExtra, UsageError

INTERRUPTED = 130

app = typer.Typer(
    name="kemory",
    help="One shared memory for every AI coding client.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(connect.app)
app.add_typer(uninstall.app)
app.add_typer(doctor.app)
app.add_typer(audit.app)
app.add_typer(upgrade.app)
app.add_typer(settings.app, name="config", rich_help_panel="Setup")
app.add_typer(embeddings.app)
app.add_typer(memories.app)
app.add_typer(ask.app)
app.add_typer(chat.app)
app.add_typer(context.app)
app.add_typer(overview.app)
app.add_typer(importing.app)
app.add_typer(browse.app)
app.add_typer(toolsets.app, name="toolsets", rich_help_panel="Toolsets")
app.add_typer(journal.app, name="journal", rich_help_panel="Toolsets")
app.add_typer(rules.app, name="rules", rich_help_panel="Toolsets")
app.add_typer(team.app, name="team", rich_help_panel="Toolsets")
app.add_typer(team.views)
code.app.add_typer(patching.app)
app.add_typer(code.app, name="code", rich_help_panel="Toolsets")
app.add_typer(keys.app, name="keys", rich_help_panel="Account")
app.add_typer(outbox.app, name="outbox", rich_help_panel="Account")
app.add_typer(telemetry.app)
app.add_typer(account.app)
app.add_typer(mcp.app, name="mcp", rich_help_panel="Integration")
app.add_typer(server.app, name="server", rich_help_panel="Integration")
app.add_typer(hook.app, name="hook", rich_help_panel="Integration")


# All but --version are declared for the help alone: `flags.take_global` has read them already.
@app.callback(invoke_without_command=True)
def root(
    invoked: typer.Context,
    env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The vault to use (or KEMORY_ENV).")
    ] = None,
    output_format: Annotated[
        str | None, typer.Option("--output", metavar="FORMAT", help="text or json.")
    ] = None,
    home: Annotated[
        str | None, typer.Option(metavar="DIR", help="The state folder (or KEMORY_HOME).")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Drop hints.")] = False,
    no_color: Annotated[bool, typer.Option("--no-color", help="Use no colour.")] = False,
    version: Annotated[bool, typer.Option("--version", "-v", help="Show the version.")] = False,
) -> None:
    if version:
        output.result({"version": __version__}, lambda: print(f"kemory, version {__version__}"))
        raise typer.Exit
    if invoked.invoked_subcommand is None:
        print(invoked.get_help())


def run(arguments: list[str], flags: dict[str, str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a pipe or a file its code page.
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    output_format = (flags.get("output") or os.environ.get("KEMORY_OUTPUT") or "text").lower()
    output.options = output.Options(
        env=flags.get("env"),
        json=output_format == "json" or "--json" in arguments,
        quiet="quiet" in flags,
    )
    if "no-color" in flags:
        os.environ["NO_COLOR"] = "1"
    try:
        if output_format not in ("text", "json"):
            raise UsageError(f"--output is text or json, not {output_format!r}.")
        if os.environ.get(upgrade.COMPLETION_VARIABLE):
            upgrade.enable_completing()
        tree = typer.main.get_command(app)
        output.options.command = _command_path(tree, arguments)
        status = tree(arguments, prog_name="kemory", standalone_mode=False)
        sys.stdout.flush()
    except MissingExtra as error:
        from kemory.connect import origin

        return _fail(KemoryError(origin.needs_extra(error.extra, error.feature)))
    except KemoryError as error:
        return _fail(error)
    except typer.Abort:
        _fail(Cancelled("Cancelled."))
        return INTERRUPTED
    except typer.TyperException as error:
        is_text = getattr(error, "option_name", "").strip() == "-"
        advice = "Put -- before text that starts with a dash." if is_text else "See --help."
        return _fail(UsageError(f"{error.format_message().rstrip('. ')}. {advice}"))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(KemoryError(f"{place}{error.strerror or error}."))
    return status if isinstance(status, int) else 0


def _command_path(command: object, arguments: list[str]) -> str:
    """Such as "keys create": only our own names, never an argument."""
    names = []
    for word in arguments:
        if word in (below := getattr(command, "commands", {})):
            names.append(word)
            command = below[word]
    return " ".join(names)


def _fail(error: KemoryError) -> int:
    output.warn(str(error), "Error")
    output.result({"error": {"code": error.code, "message": str(error)}})
    return error.exit_code
