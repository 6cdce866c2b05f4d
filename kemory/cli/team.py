"""`team`, `board` and `inbox`: a person's part in the team."""

from typing import TYPE_CHECKING, Annotated

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.errors import UsageError
from kemory.vault.interface import Json

if TYPE_CHECKING:
    from kemory.toolsets.team.agents import Agent

PANEL = "Toolsets"
app = typer.Typer(help="Post, claim and finish tasks; message agents.")
views = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="Its id, or a unique prefix.")]
Note = Annotated[str, typer.Argument(metavar="[NOTE]", help="The result, or why.")]
Board = Annotated[str | None, typer.Option(metavar="NAME", help="Default: main.")]
Team = Annotated[str | None, typer.Option(metavar="ID", help="Share with this team of a server.")]
As = Annotated[str | None, typer.Option("--as", metavar="AGENT", help="Act as this agent.")]
Lease = Annotated[int, typer.Option(metavar="SECONDS", help="Then others may claim it.")]
Kind = Annotated[str, typer.Option(help="note, question, request, result, handoff or warning.")]
Priority = Annotated[str | None, typer.Option(help="urgent, high, normal or low.")]
Assignee = Annotated[str | None, typer.Option(help="An agent's id, name, role or client.")]
_LEASE = 1800


@views.command(rich_help_panel=PANEL)
def board(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="The board.")] = "main",
    watch: Annotated[bool, typer.Option("--watch", help="Redraw it until Ctrl-C.")] = False,
    json: JsonFlag = False,
) -> None:
    """Draw this project's tasks as a kanban."""
    from kemory.cli import team_views
    from kemory.toolsets.team import boards

    if watch and (output.options.json or not output.console().is_terminal):
        raise UsageError("--watch needs a terminal and text output. Run it without --watch.")
    entries = output.vault().entries
    found = boards.board(entries, name)
    if watch:
        team_views.watch(found, lambda: boards.board(entries, name))
    output.result(found, lambda: team_views.show_board(found))


@views.command(rich_help_panel=PANEL)
def inbox(
    everything: Annotated[bool, typer.Option("--all", help="Acknowledged ones too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Show the messages that agents have sent you."""
    from kemory.cli import team_views
    from kemory.toolsets.team import messages

    found = messages.inbox(_agent(None), everything=everything)
    output.result(found, lambda: team_views.show_inbox(found))


@app.command()
def post(
    title: Annotated[str, typer.Argument(metavar="[TITLE]", help="One line.")] = "",
    details: Annotated[str, typer.Option(help="What the holder needs to know.")] = "",
    priority: Priority = None,
    assignee: Assignee = None,
    after: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A task that must be done first.")
    ] = None,
    parent: Annotated[str, typer.Option(metavar="ID", help="The flow it is a step of.")] = "",
    batch: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="FILE", help="Instead, a JSON list of tasks; - is stdin."),
    ] = None,
    board: Board = None,
    team: Team = None,
    acting: As = None,
    json: JsonFlag = False,
) -> None:
    """Post a task, or a batch of them."""
    from kemory.toolsets.team import posting

    one = {"title": title, "details": details, "priority": priority, "assignee": assignee}
    task: Json = one | {"depends_on": after, "parent": parent}
    if batch and any(task.values()):
        raise UsageError("With --batch, each task's fields go in the file.")
    wanted = posting.parse_batch(batch.read(posting.MAX_BATCH_BYTES + 1)) if batch else [task]
    posted = posting.post(_agent(acting), wanted, board, team)
    lines = [f"{each['id'][:8]}  {each['state']:7}  {each['title']}" for each in posted["tasks"]]
    output.result(posted, lambda: output.show("\n".join(lines)))


@app.command()
def show(id: Id, json: JsonFlag = False) -> None:
    """Show a task with its comments, or a flow with its stages."""
    from kemory.toolsets.team import boards

    _show_task(boards.detail(output.vault().entries, id))


@app.command()
def claim(
    id: Annotated[str, typer.Argument(metavar="[ID]", help="Default: the next ready task.")] = "",
    lease: Lease = _LEASE,
    board: Board = None,
    acting: As = None,
    json: JsonFlag = False,
) -> None:
    """Take a task, or extend the lease of one that you hold."""
    from kemory.toolsets.team import working

    agent = _agent(acting)
    if id:
        _show_task(working.act(agent, id, "claim", seconds=lease))
    else:
        _show_task(working.claim_next(agent, board, lease))


@app.command()
def finish(
    id: Id,
    note: Note = "",
    failed: Annotated[bool, typer.Option("--failed", help="It could not be done.")] = False,
    acting: As = None,
    json: JsonFlag = False,
) -> None:
    """Finish a task that you hold."""
    from kemory.toolsets.team import working

    _show_task(working.act(_agent(acting), id, "fail" if failed else "done", note))


@app.command()
def update(
    id: Id,
    action: Annotated[
        str, typer.Argument(metavar="[ACTION]", help="release, cancel or reopen.")
    ] = "edit",
    comment: Annotated[str, typer.Option(help="Add a comment.")] = "",
    priority: Priority = None,
    assignee: Assignee = None,
    acting: As = None,
    json: JsonFlag = False,
) -> None:
    """Comment on, reassign, release, cancel or reopen a task."""
    from kemory.toolsets.team import working

    if action not in ("edit", "release", "cancel", "reopen"):
        raise UsageError("The action is release, cancel or reopen.")
    agent = _agent(acting)
    _show_task(working.act(agent, id, action, comment, assignee=assignee, priority=priority))


@app.command()
def send(
    text: Annotated[str, typer.Argument(help="Up to 4,000 characters.")],
    to: Annotated[
        str | None, typer.Option(help="An agent's id, name, role or client. Default: all.")
    ] = None,
    reply_to: Annotated[str | None, typer.Option(metavar="ID", help="Answer this message.")] = None,
    kind: Kind = "note",
    team: Team = None,
    acting: As = None,
    json: JsonFlag = False,
) -> None:
    """Send a message, or answer one."""
    from kemory.toolsets.team import messages, wording

    sent = messages.send(_agent(acting), text, to, kind, reply_to, team)
    output.result(sent, lambda: output.note(wording.sent(sent)))


@app.command()
def ack(id: Id, acting: As = None, json: JsonFlag = False) -> None:
    """Acknowledge a message, which takes it out of your inbox."""
    from kemory.toolsets.team import messages

    done = messages.acknowledge(_agent(acting), id)
    output.result(done, lambda: output.note(f"Acknowledged {done['id'][:8]}."))


@app.command()
def log(
    after: Annotated[int, typer.Option(metavar="SEQ", help="Start after this number.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Show the channel in order, 200 messages at a time."""
    from kemory.cli import team_views
    from kemory.toolsets.team import messages

    found = messages.history(output.vault().entries, after, 200)
    output.result(found, lambda: team_views.show_log(found))


@app.command("agents")
def list_agents(json: JsonFlag = False) -> None:
    """List the agents seen in this project in the last week."""
    from kemory.cli import team_views
    from kemory.toolsets.team import agents

    found = agents.listed(output.vault().entries)
    output.result(found, lambda: team_views.show_agents(found))


def _agent(acting: str | None) -> "Agent":
    from kemory.toolsets.team import identity

    vault = output.vault()
    if acting:
        return identity.caller(vault, acting)
    return identity.person(vault.entries, is_alone=output.environment().is_embedded)


def _show_task(result: Json) -> None:
    from kemory.cli import team_views

    output.result(result, lambda: team_views.show_task(result))
