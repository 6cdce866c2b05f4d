"""`kemory team`: a person's part in the team."""

from typing import TYPE_CHECKING, Annotated

import typer

from kemory.cli import output
from kemory.cli.output import JsonFlag
from kemory.errors import UsageError
from kemory.vault.interface import Json

if TYPE_CHECKING:
    from kemory.toolsets.team.agents import Agent

app = typer.Typer(help="Post, claim and finish tasks; message agents.")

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
    posted = posting.post(agent_for(acting), wanted, board, team)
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

    agent = agent_for(acting)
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

    _show_task(working.act(agent_for(acting), id, "fail" if failed else "done", note))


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
    agent = agent_for(acting)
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

    sent = messages.send(agent_for(acting), text, to, kind, reply_to, team)
    output.result(sent, lambda: output.note(wording.sent(sent)))


@app.command()
def ack(id: Id, acting: As = None, json: JsonFlag = False) -> None:
    """Acknowledge a message, which takes it out of your inbox."""
    from kemory.toolsets.team import messages

    done = messages.acknowledge(agent_for(acting), id)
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


def agent_for(acting: str | None) -> Agent:
    from kemory.toolsets.team import identity

    vault = output.vault()
    if acting:
        return identity.caller(vault, acting)
    return identity.person(vault.entries, is_alone=output.environment().is_embedded)


def _show_task(result: Json) -> None:
    from kemory.cli import team_views

    output.result(result, lambda: team_views.show_task(result))
