"""Commands that store, find and change memories."""

import shlex
import sys
from typing import Annotated

import typer

from kemory import text
from kemory.auth import own_servers
from kemory.cli import output, views
from kemory.cli.output import JsonFlag, YesFlag
from kemory.errors import UsageError
from kemory.toolsets import memory, staleness
from kemory.vault import drafts
from kemory.vault.interface import ContentType, Json, Memory, SearchMode, Visibility

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="The memory's id, or a unique prefix.")]
Text = Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Or - for stdin.")]
OnlyNamespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Only this one.")]
OnlyTags = Annotated[list[str] | None, typer.Option("--tag", help="Only with this tag (repeat).")]
OnlyType = Annotated[
    ContentType | None, typer.Option("--type", metavar="TYPE", help="Only this content type.")
]
Limit = Annotated[int, typer.Option(help="Results in a page, 1 to 100.")]
Offset = Annotated[int, typer.Option(help="Results to skip.")]
AllProjects = Annotated[
    bool, typer.Option("--all-projects", help="Other projects too, as outside a repository.")
]
EveryPage = Annotated[bool, typer.Option("--all", help="Every page, whatever the limit.")]
NoRedact = Annotated[bool, typer.Option("--no-redact", help="Keep what looks like a secret.")]
TYPES = "text, fact, preference, skill, structured or conversation."


@app.command()
def remember(
    words: Text = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="Default: this project, if in one."),
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Add a tag (repeat).")] = None,
    content_type: Annotated[
        ContentType, typer.Option("--type", metavar="TYPE", help=TYPES)
    ] = "text",
    pin: Annotated[bool, typer.Option("--pin", help="Put it in every brief.")] = False,
    supersedes: Annotated[
        str | None, typer.Option(metavar="ID", help="The memory that this replaces.")
    ] = None,
    ttl: Annotated[int | None, typer.Option(help="Expire after so many seconds.")] = None,
    visibility: Annotated[
        Visibility | None,
        typer.Option(metavar="WHO", help="user-private, agent-private, team or org-public."),
    ] = None,
    team: Annotated[
        str | None, typer.Option(help="For team visibility: its id or, on your own server, name.")
    ] = None,
    session: Annotated[str | None, typer.Option(help="A session id to group by.")] = None,
    occurred_at: Annotated[str | None, typer.Option(help="When it happened (ISO 8601).")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a namespace much like another.")
    ] = False,
    no_redact: NoRedact = False,
    json: JsonFlag = False,
) -> None:
    """Store a memory."""
    content = _text_from(words)
    if content is None:
        raise UsageError('Give the text to remember: kemory remember "We deploy on Fridays."')
    stored = memory.store(
        output.vault(),
        content,
        namespace=namespace,
        content_type=content_type,
        metadata={"tags": tag} if tag else None,
        ttl_seconds=ttl,
        supersedes=supersedes,
        redact=not no_redact,
        pinned=pin or None,
        visibility=visibility,
        team_id=team,
        session_id=session,
        occurred_at=occurred_at,
        allow_duplicate=force or None,
    )
    _report_write(_verb_for(stored), stored)
    if namespace and ":" not in namespace and stored.get("project"):
        everywhere = f"kemory edit {views.short_id(stored)} -n {shlex.quote(f'user:{namespace}')}"
        output.note(f"Only this project sees it. For all of them: {everywhere}")
    for other in stored.get("similar") or []:
        short, said = views.short_id(other), text.one_line(other["content"], 200)
        output.note(f'Much like {short}: "{said}"\nIf that is out of date: kemory forget {short}')


@app.command()
def recall(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question or words.")],
    namespace: OnlyNamespace = None,
    tag: OnlyTags = None,
    content_type: OnlyType = None,
    limit: Limit = 20,
    offset: Offset = 0,
    every_page: EveryPage = False,
    mode: Annotated[
        SearchMode, typer.Option(help="By words (fts), by meaning (dense), or both.")
    ] = "hybrid",
    min_relevance: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out weaker matches.")
    ] = None,
    all_projects: AllProjects = False,
    json: JsonFlag = False,
) -> None:
    """Search your memories."""
    if not "".join(query).strip():
        raise UsageError("The query is empty. `kemory ls` lists memories without one.")
    vault = output.vault()
    page = memory.recall(
        vault,
        query=" ".join(query),
        namespace=namespace,
        content_type=content_type,
        tags=tag,
        limit=limit,
        offset=offset,
        all_projects=all_projects or not vault.project.name,
        search_mode=mode,
        min_relevance=min_relevance,
        every_page=every_page,
        entry_point="cli",
    )
    nothing = "No memory matches."
    if vault.project.name and not all_projects and own_servers.runs_our_vault(output.environment()):
        nothing += " --all-projects searches your other projects too."
    output.result(page, lambda: views.page(page, offset, nothing, " ".join(query)))


@app.command()
def ls(
    namespace: OnlyNamespace = None,
    tag: OnlyTags = None,
    content_type: OnlyType = None,
    limit: Limit = 20,
    offset: Offset = 0,
    every_page: EveryPage = False,
    all_projects: AllProjects = False,
    forgotten: Annotated[
        bool, typer.Option("--forgotten", help="List what can be restored.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """List memories, newest first."""
    vault = output.vault()
    page = memory.recall(
        vault,
        namespace=namespace,
        content_type=content_type,
        tags=tag,
        limit=limit,
        offset=offset,
        all_projects=all_projects or not vault.project.name,
        forgotten=forgotten,
        every_page=every_page,
        entry_point=None,
    )
    nothing = "No memories here."
    if namespace:
        nothing = f"Nothing to list in {namespace}. `kemory namespaces` lists those in use."
    output.result(page, lambda: views.page(page, offset, nothing))


@app.command()
def show(
    memory_id: Id,
    history: Annotated[bool, typer.Option("--history", help="Add its changes.")] = False,
    similar: Annotated[bool, typer.Option("--similar", help="Add memories like it.")] = False,
    json: JsonFlag = False,
) -> None:
    """Print one memory in full."""
    vault = output.vault()
    found: Json = staleness.Checker(vault.project).mark(vault.get(memory_id))
    if history:
        found["history"] = vault.history(found["memory_id"])
    if similar:
        found["similar"] = staleness.marked(vault.similar(found["memory_id"]), vault.project)
    output.result(found, lambda: views.details(found))


@app.command()
def edit(
    memory_id: Id,
    words: Text = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Move it.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help="Replace its tags (repeat; '' for none).")
    ] = None,
    content_type: Annotated[
        ContentType | None, typer.Option("--type", metavar="TYPE", help=TYPES)
    ] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="Put it in every brief, or not.")
    ] = None,
    ttl: Annotated[int | None, typer.Option(help="Seconds left to live; 0 for ever.")] = None,
    no_redact: NoRedact = False,
    json: JsonFlag = False,
) -> None:
    """Change a memory; its history keeps the old text. With no change given, opens $EDITOR."""
    vault = output.vault()
    has_options = any(option is not None for option in (namespace, tag, content_type, pin, ttl))
    content = _text_from(words) if words or not has_options else None
    if content is None and not has_options:
        content = views.in_editor(vault.get(memory_id)["content"])
    edited = memory.edit(
        vault,
        memory_id,
        tags=tag,
        redact=not no_redact,
        content=content,
        namespace=namespace,
        content_type=content_type,
        pinned=pin,
        ttl_seconds=ttl,
    )
    _report_write("Saved", edited)


@app.command()
def forget(
    memory_id: Id,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase it and its history from the disk, for good.")
    ] = False,
    yes: YesFlag = False,
) -> None:
    """Hide a memory everywhere. In the embedded vault or on a kemory server, you can restore it."""
    vault = output.vault()
    found = vault.get(memory_id, forgotten=purge)
    preview = text.one_line(found["content"], 50)
    output.confirm(f'Erase "{preview}" for good?' if purge else f'Forget "{preview}"?', yes=yes)
    done = memory.forget(vault, found["memory_id"], purge=purge)
    short = views.short_id(found)
    can_restore = own_servers.runs_our_vault(output.environment())
    undo = f" `kemory restore {short}` brings it back." if can_restore else ""
    message = f"Erased {short}." if purge else f"Forgot {short}.{undo}"
    output.result(done, lambda: output.note(message))


@app.command()
def restore(memory_id: Id) -> None:
    """Bring back a memory that was forgotten, superseded or has expired."""
    _report_write("Restored", output.vault().restore(memory_id))


def _text_from(words: list[str] | None) -> str | None:
    if words and words != ["-"]:
        return " ".join(words)
    if not words and sys.stdin.isatty():
        return None
    with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as stdin:
        try:
            return stdin.read(drafts.MAX_CONTENT + 1)
        except UnicodeDecodeError:
            raise UsageError("The input is not UTF-8 text. Save it as UTF-8.") from None


def _verb_for(stored: Memory) -> str:
    dedup = stored.get("dedup") or {}
    if not dedup.get("deduplicated"):
        return "Stored"
    if dedup.get("previous_version_id"):
        return "Replaced the text of the near-duplicate"
    return "Already stored as" if dedup.get("kind") == "exact_hash" else "Taken for a repeat of"


def _report_write(verb: str, written: Memory) -> None:
    if written.get("redacted"):
        output.warn("Secrets or private text were redacted. --no-redact keeps a false alarm.")
    landed = written.get("namespace") or "the vault"
    if asked := written.get("redirected_from"):
        output.warn(f"The vault filed this in {landed}, not {asked}. --force keeps the two apart.")
    where = f"{verb} {views.short_id(written)} in {landed}."
    output.result(written, lambda: output.note(where))
