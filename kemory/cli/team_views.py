"""The board, the inbox and a task, drawn for a person."""

import time
from collections.abc import Callable
from contextlib import suppress

from rich import box
from rich.console import Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from kemory import clock, text
from kemory.cli import output
from kemory.cli.output import styled
from kemory.errors import RateLimited, Unavailable, Unreachable
from kemory.toolsets.team import agents, boards, wording
from kemory.vault.interface import Json

_COLUMNS = {
    "Waiting": ("waiting", "blocked"),
    "Ready": ("ready",),
    "Claimed": ("claimed",),
    "Finished": ("done", "failed", "cancelled"),
}
_NOTABLE = {"blocked": "red", "failed": "red", "cancelled": "dim"}
_CARDS = 12
_CARD_LINES = 5


def show_board(board: Json) -> None:
    output.show(_kanban(board, _CARDS))
    if not board["tasks"]:
        output.note("No tasks. `kemory team post TITLE` adds one.")


def watch(board: Json, read: Callable[[], Json]) -> None:
    console, trouble = output.console(), ""
    with (
        suppress(KeyboardInterrupt),
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        while True:
            cards = max(1, (console.height - 6) // _CARD_LINES)
            footer = styled(trouble, "red") if trouble else styled("Ctrl-C stops watching.", "dim")
            live.update(Group(_kanban(board, cards), footer), refresh=True)
            time.sleep(1)
            try:
                board, trouble = read(), ""
            except (Unreachable, Unavailable, RateLimited) as error:
                trouble = f"Not up to date: {error}"


def show_task(result: Json) -> None:
    if not (task := result["task"]):
        output.note("No task is ready for you on that board.")
        return
    output.show(styled(f"{task['id'][:8]}  ", "cyan") + styled(task["title"], "bold"))
    state = ", ".join([task["state"], *wording.facts(task)])
    lease, flow = task["lease_until"], task["parent"]
    ends = lease and f"{text.duration(max(0, agents.seconds_between(clock.now(), lease)))} left"
    output.facts({"State": state, "Lease": ends, "Board": task["board"], "Flow": flow and flow[:8]})
    comments = [f"{each['by']}: {each['text']}" for each in task["comments"]]
    for words in filter(None, [task["details"], *comments, task["result"]]):
        output.indented(words)
    for number, stage in enumerate(result.get("stages", []), 1):
        output.show(styled(f"Stage {number}{', side by side' if len(stage) > 1 else ''}", "bold"))
        for step in stage:
            output.indented(f"{step['id'][:8]}  {step['state']:9}  {step['title']}")
    if "flow" in result:
        output.show("\nThat closed its flow:")
        show_task({"task": result["flow"]})


def show_inbox(found: Json) -> None:
    _show_messages(found["messages"])
    if found["more"]:
        output.note("Older ones appear as you acknowledge these.")
    if found["messages"]:
        output.note("Answer with `kemory team send TEXT --reply-to ID`, or `kemory team ack ID`.")


def show_log(found: Json) -> None:
    _show_messages(found["messages"], in_log=True)
    if found["more"]:
        output.note(f"For more: kemory team log --after {found['messages'][-1]['seq']}")


def show_agents(found: list[Json]) -> None:
    if not found:
        output.note("No agents yet. `kemory toolsets enable team` lets them join.")
        return
    output.table(
        [Column("Id", no_wrap=True), "Name", "Role", "Seen", "Status"],
        ([a["id"], a["name"], a["role"], wording.presence(a), a["status"]] for a in found),
    )


def _show_messages(messages: list[Json], *, in_log: bool = False) -> None:
    if not messages:
        output.note("No messages.")
    for message in messages:
        age = text.duration(max(0, agents.seconds_between(message["sent_at"], clock.now())))
        sender = message["from"]
        sender = f"{message['from_name']} ({sender})" if message["from_name"] else sender
        facts = [f"{age} ago", message["reply_to"] and f"answers {message['reply_to'][:8]}"]
        facts.append((in_log or message["state"] == "acknowledged") and message["state"])
        output.show(
            styled(f"{message['id'][:8]}  ", "cyan")
            + styled(f"{message['kind']} from {sender}", "bold")
            + styled(f" to {message['to']}" if in_log else "")
            + styled(f", {', '.join(filter(None, facts))}", "dim")
            + styled("  new" if message.get("new") else "", "yellow")
        )
        output.indented(message["text"])
        output.show()


def _kanban(board: Json, cards: int) -> Table:
    others = f"  (others: {', '.join(board['other_boards'])})" if board["other_boards"] else ""
    title = styled(f"Board {board['board']}", "bold") + styled(others, "dim")
    table = Table(title=title, title_justify="left", box=box.MINIMAL, expand=True, show_edge=False)
    width = max(8, output.console().width // len(_COLUMNS) - 3)
    cells = []
    for heading, states in _COLUMNS.items():
        tasks = [task for task in board["tasks"] if task["state"] in states]
        is_cut = heading == "Finished" and len(tasks) >= boards.MAX_FINISHED
        count = f"{len(tasks):,}{'+' if is_cut else ''}"
        table.add_column(f"{heading} {count}", ratio=1, overflow="ellipsis")
        shown = [_card(task, width) for task in tasks[:cards]]
        if len(tasks) > cards:
            shown.append(styled(f"and {len(tasks) - cards:,} more", "dim"))
        cells.append(Text("\n\n").join(shown))
    table.add_row(*cells)
    return table


def _card(task: Json, width: int) -> Text:
    head = styled(task["id"][:8], "cyan")
    if task["state"] in _NOTABLE:
        head += styled(f" {task['state']}", _NOTABLE[task["state"]])
    elif task["priority"] != "normal":
        head += styled(f" {task['priority']}", "dim" if task["priority"] == "low" else "yellow")
    facts = [fact.removeprefix("by ") for fact in wording.facts(task) if fact != task["priority"]]
    lines = [head, styled(text.one_line(task["title"], 2 * width - 4))]
    return Text("\n").join([*lines, *(styled(text.one_line(f, width), "dim") for f in facts)])
