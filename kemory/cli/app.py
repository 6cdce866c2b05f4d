"""The command tree, and the one place where errors become exit codes."""

import importlib
import io
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kemory import __version__, process
from kemory.cli import output
from kemory.errors import Cancelled, KemoryError, MissingExtra, UsageError, explain

COMPLETION_VARIABLE = "_KEMORY_COMPLETE"  # Set by a shell that asks for completions.

# The help, in order: each command, its module in this folder, and its line. The module's `app`
# either has a command of that name or is the command. Only the one asked for is imported.
HELP = {
    "Everyday": [
        ("connect", "connect", "Find your AI clients and give them one shared memory."),
        ("remember", "memories", "Store a memory."),
        ("recall", "memories", "Search your memories."),
        ("ls", "memories", "List memories, newest first."),
        ("context", "context", "Print the brief that a session here would start with."),
        ("doctor", "doctor", "Test everything, and name the fix for each failure."),
    ],
    "Looking after memories": [
        ("show", "memories", "Print one memory in full."),
        ("edit", "memories", "Correct, move or pin a memory."),
        ("forget", "memories", "Hide a memory everywhere."),
        ("restore", "memories", "Bring a memory back."),
        ("import", "importing", "Bring in a file, or your past prompts from a client."),
        ("export", "overview", "Write your memories as JSON."),
        ("namespaces", "overview", "List the namespaces and how much is in each."),
        ("stats", "overview", "Show how much memory is used, and its cost in tokens."),
        ("audit", "audit", "Find leaked secrets, and run other auditors."),
    ],
    "Toolsets": [
        ("toolsets", "toolsets", "Choose which tools agents get."),
        ("journal", "journal", "Keep decisions, goals, lessons, failures and handoffs."),
        ("rules", "rules", "Set rules that every client is told, or made, to keep."),
        ("team", "team", "Post, claim and finish tasks; message agents."),
        ("board", "board", "Draw this project's tasks as a kanban."),
        ("inbox", "board", "Show the messages that agents have sent you."),
        ("code", "code", "Search this repository's code, or plan a change to it."),
        ("ask", "ask", "Ask a question about your memories and code."),
        ("chat", "chat", "Talk with your model about them."),
        ("consensus", "chat", "Ask several models at once, and merge their answers."),
    ],
    "Setup": [
        ("hosts", "connect", "List the clients, and which are connected."),
        ("config", "settings", "Show or change settings."),
        ("embeddings", "embeddings", "Show or choose the model for recall by meaning."),
        ("completion", "upgrade", "Print the completion script for a shell."),
        ("upgrade", "upgrade", "Say how to update this copy."),
        ("disconnect", "connect", "Take kemory out of clients. Your memories stay."),
        ("uninstall", "uninstall", "Disconnect, sign out, and say how to remove the program."),
    ],
    "Remote vaults": [
        ("server", "server", "Run a vault for a team, and manage its users."),
        ("envs", "account", "List the vaults that this machine knows, or add one."),
        ("login", "account", "Sign in to a remote vault."),
        ("logout", "account", "Sign out, and revoke the sign-in."),
        ("whoami", "account", "Show the account, organisation and vault in use."),
        ("orgs", "account", "List your organisations."),
        ("use", "account", "Choose the organisation to work in."),
        ("keys", "keys", "Manage API keys for agents that cannot sign in."),
        ("outbox", "outbox", "List the prompts that wait to be sent."),
        ("browse", "browse", "Print the links to the dashboard."),
        ("telemetry", "telemetry", "Choose whether hosted Kemory keeps usage analytics."),
    ],
    "For clients": [
        ("mcp", "mcp", "Run the MCP server, or add it to a client."),
        ("hook", "hook", "What clients run by themselves."),
    ],
}
MODULES = {name: module for rows in HELP.values() for name, module, _ in rows}
# What other tools call it, which no likeness of spelling would find.
GUESSES = {
    "help": "kemory --help",
    "status": "kemory",
    "add": "kemory remember",
    "search": "kemory recall",
    "rm": "kemory forget",
    "delete": "kemory forget",
    "version": "kemory --version",
    "history": "kemory show ID --history",
    "pin": "kemory edit ID --pin",
    "unpin": "kemory edit ID --unpin",
    "enable": "kemory toolsets enable",
    "disable": "kemory toolsets disable",
}
_STRAY_WORD = ("No such command", "Got unexpected extra argument")


@cache
def _load(name: str) -> object:
    # Plain help, because typer's boxes take longer to import than a command takes to run.
    holder = typer.Typer(rich_markup_mode=None)
    holder.add_typer(importlib.import_module(f"kemory.cli.{MODULES[name]}").app, name=name)
    group: Any = typer.main.get_group(holder).commands[name]
    return group.commands.get(name, group)


class _Commands(Mapping[str, object]):
    def __getitem__(self, name: str) -> object:
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(MODULES)

    def __len__(self) -> int:
        return len(MODULES)


class _Tree(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (meant := GUESSES.get(args[0])) and not ctx.resilient_parsing:
            raise UsageError(f"No such command {args[0]!r}. Did you mean `{meant}`?")
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, MODULES))
        for heading, rows in HELP.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, _, line in rows])
        with formatter.section("Options, for every command"):
            formatter.write_dl([option.get_help_record(ctx) for option in self.get_params(ctx)])


app = typer.Typer(
    name="kemory",
    cls=_Tree,
    help="One shared memory for every AI coding client.",
    epilog="`kemory COMMAND --help` says more, and `kemory` alone says what to do next.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
        from kemory.cli import status

        status.show()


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
        if os.environ.get(COMPLETION_VARIABLE):
            # Typer does this by itself only along with its own options for installing completion.
            from typer._completion_classes import completion_init

            completion_init()
        tree = typer.main.get_command(app)
        output.options.command = _command_path(tree, arguments)
        status = tree(arguments, prog_name="kemory", standalone_mode=False)
        if status == process.INTERRUPTED and output.options.json and not output.options.has_result:
            raise typer.Abort  # Typer turns Ctrl-C outside a prompt into this status.
        sys.stdout.flush()
    except MissingExtra as error:
        from kemory.connect import origin

        return _fail(KemoryError(origin.needs_extra(error.extra, error.feature)))
    except KemoryError as error:
        return _fail(error)
    except typer.Abort:
        _fail(Cancelled("Cancelled."))
        return process.INTERRUPTED
    except typer.TyperException as error:
        return _fail(_with_advice(error))
    except BrokenPipeError:
        process.discard(sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(KemoryError(explain(error)))
    return status if isinstance(status, int) else 0


def _with_advice(error: typer.TyperException) -> UsageError:
    context = getattr(error, "ctx", None)
    command = context.command_path if context else f"kemory {output.options.command}".strip()
    problem, advice = error.format_message().rstrip(". "), f"See `{command} --help`."
    if getattr(error, "option_name", "").strip() == "-":
        advice = "Put -- before text that starts with a dash."
    elif context and problem == "Missing command":
        problem += f". Choose from: {', '.join(context.command.list_commands(context))}"
    elif command in ("kemory connect", "kemory disconnect") and problem.startswith(_STRAY_WORD):
        advice = f"Name a client with --host. {advice}"
    return UsageError(f"{problem}{'' if problem.endswith('?') else '.'} {advice}")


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
