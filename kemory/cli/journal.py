"""`journal`: the commands that write to it. `journal_views.py` has those that read."""

import sys
from typing import Annotated

import typer

from kemory.cli import journal_views, output
from kemory.cli.output import JsonFlag
from kemory.toolsets import catalog
from kemory.toolsets.journal import recording
from kemory.vault.interface import Memory

app = typer.Typer(help="Keep a project's decisions, goals, lessons, failures and handoffs.")
app.add_typer(journal_views.app)

Id = Annotated[str, typer.Argument(metavar="ID", help="The entry's id, or a unique prefix.")]
Files = Annotated[list[str] | None, typer.Option("--file", help="A path that it is about.")]
Cause = Annotated[str | None, typer.Option(help="The root cause.")]


@app.command()
def decide(
    choice: Annotated[str, typer.Argument(help="What was chosen.")],
    reason: Annotated[str, typer.Option(help="Why.")],
    rejected: Annotated[list[str] | None, typer.Option(help="An option turned down.")] = None,
    confidence: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    files: Files = None,
    goal: Annotated[
        str | None, typer.Option(help="A goal's id. Default: the current task.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Record a decision."""
    _report(
        recording.decide(
            output.vault(),
            choice=choice,
            reason=reason,
            rejected=rejected,
            confidence=confidence,
            files=files,
            goal=goal,
        )
    )


@app.command()
def outcome(
    entry_id: Id,
    verdict: Annotated[
        recording.Outcome,
        typer.Argument(metavar="VERDICT", help="right, partly or wrong."),
    ],
    note: Annotated[str | None, typer.Option(help="What happened.")] = None,
    json: JsonFlag = False,
) -> None:
    """Say how a decision turned out."""
    _report(recording.decide(output.vault(), id=entry_id, outcome=verdict, outcome_note=note))


@app.command()
def goal(
    title: Annotated[str | None, typer.Argument(help="What is to be achieved.")] = None,
    parent: Annotated[str | None, typer.Option(help="The id of the goal that it serves.")] = None,
    state: Annotated[recording.GoalState | None, typer.Option(help="Only one is current.")] = None,
    entry_id: Annotated[str | None, typer.Option("--id", help="A goal to change.")] = None,
    json: JsonFlag = False,
) -> None:
    """Add a goal, or change one."""
    _report(
        recording.set_goal(output.vault(), title=title, parent=parent, state=state, id=entry_id)
    )


@app.command()
def lesson(
    text: Annotated[str, typer.Argument(help="What to do differently next time.")],
    files: Files = None,
    links: Annotated[list[str] | None, typer.Option("--link", help="A related entry's id.")] = None,
    json: JsonFlag = False,
) -> None:
    """Record a lesson."""
    _report(recording.note(output.vault(), text=text, files=files, links=links))


@app.command()
def component(
    name: Annotated[str, typer.Argument(help="The same name updates it.")],
    role: Annotated[str, typer.Argument(help="What it does.")] = "",
    files: Annotated[
        list[str] | None, typer.Option("--file", help="A file, folder or glob.")
    ] = None,
    depends_on: Annotated[list[str] | None, typer.Option(help="A component that it uses.")] = None,
    invariant: Annotated[list[str] | None, typer.Option(help="What must stay true.")] = None,
    json: JsonFlag = False,
) -> None:
    """Describe a part of the system."""
    _report(
        recording.note(
            output.vault(),
            text=role,
            component=name,
            files=files,
            depends_on=depends_on,
            invariants=invariant,
        )
    )


@app.command()
def failure(
    error: Annotated[str, typer.Argument(help="The error's text, or - to read it from stdin.")],
    cause: Cause = None,
    fix: Annotated[str | None, typer.Option(help="What solved it.")] = None,
    files: Files = None,
    json: JsonFlag = False,
) -> None:
    """Record an error, and its fix if you know it."""
    if error == "-":
        too_many_bytes = 4 * (recording.MAX_ERROR + 2)  # Refused in any script, and so never cut.
        error = sys.stdin.buffer.read(too_many_bytes).decode("utf-8-sig", "replace")
    _report(
        recording.record_failure(
            output.vault(), error=error, root_cause=cause, fix=fix, files=files
        )
    )


@app.command()
def resolve(
    entry_id: Id,
    fix: Annotated[str, typer.Option(help="What solved it.")],
    cause: Cause = None,
    json: JsonFlag = False,
) -> None:
    """Give a recorded failure its fix."""
    _report(recording.record_failure(output.vault(), id=entry_id, root_cause=cause, fix=fix))


@app.command()
def handoff(
    first_action: Annotated[str, typer.Argument(help="The one thing to do first.")],
    done: Annotated[list[str] | None, typer.Option(help="Something finished.")] = None,
    under_way: Annotated[list[str] | None, typer.Option(help="Something started.")] = None,
    blocked: Annotated[list[str] | None, typer.Option(help="Something stuck.")] = None,
    warning: Annotated[list[str] | None, typer.Option(help="A trap to avoid.")] = None,
    json: JsonFlag = False,
) -> None:
    """Write what the next session starts with."""
    _report(
        recording.hand_off(
            output.vault(),
            first_action,
            done=done,
            under_way=under_way,
            blocked=blocked,
            warnings=warning,
        )
    )


@app.command()
def link(
    entry_id: Id,
    other_id: Annotated[str, typer.Argument(metavar="OTHER", help="The other entry's id.")],
    json: JsonFlag = False,
) -> None:
    """Link two entries, both ways."""
    _report(recording.link(output.vault(), entry_id, other_id))


@app.command()
def confirm(entry_id: Id, json: JsonFlag = False) -> None:
    """Say that an entry holds, so that it is no longer stale or up for review."""
    _report(recording.confirm(output.vault(), entry_id))


def _report(entry: Memory) -> None:
    from kemory.toolsets.journal.tools import say_recorded

    output.result(entry | {"id": entry["memory_id"]}, lambda: output.show(say_recorded(entry)))
    if entry["kind"] in ("failure", "handoff") and "journal" not in catalog.enabled():
        output.note("Agents are handed it only after `kemory toolsets enable journal`.")
