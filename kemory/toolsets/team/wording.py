"""What the team's tools say to a model. Whatever another agent wrote goes inside the wrapper."""

from kemory import text
from kemory.toolsets import notes
from kemory.toolsets.team import mailbox
from kemory.vault.interface import Json


def joined(result: Json) -> str:
    lines = []
    for agent in result["agents"]:
        facts = [agent["id"], agent["name"], agent["role"], presence(agent), agent["status"]]
        lines.append(f"- {text.one_line(', '.join(map(str, filter(None, facts))), 400)}")
    return f"You are {result['me']}: pass that as `me`.\n{_quoted(lines)}"


def presence(agent: Json) -> str:
    return "active" if agent["active"] else f"idle {text.duration(agent['idle_seconds'])}"


def sent(message: Json) -> str:
    outlook = message.get("warning", "It waits until it is read.")
    return f"Sent {message['id'][:8]} to {message['to']}. {outlook}"


def received(result: Json) -> str:
    if not result["messages"]:
        return "No messages."
    said = _quoted(list(map(mailbox.line, result["messages"])))
    return f"{said}\nThere are more." if result["more"] else said


def listed(result: Json) -> str:
    if "task" in result:
        return one_task(result)
    if not (result["tasks"] or result.get("other_boards")):
        return "No tasks."
    lines = list(map(_line, result["tasks"])) or ["No tasks."]
    if result.get("more"):
        lines.append("There are more.")
    if others := result.get("other_boards"):
        lines.append(f"Other boards: {text.one_line(', '.join(others), 500)}.")
    return _quoted(lines)


def one_task(result: Json) -> str:
    if not (task := result["task"]):
        return "No task is ready for you on that board."
    lines = [_line(task)]
    said = [task["details"], *(f"{c['by']}: {c['text']}" for c in task["comments"])]
    said.append(task["result"] and f"Result: {task['result']}")
    lines += [f"  {mailbox.indented(words)}" for words in said if words]
    for number, stage in enumerate(result.get("stages", []), 1):
        lines += [f"Stage {number}{', side by side' if len(stage) > 1 else ''}:"]
        lines += map(_line, stage)
    if flow := result.get("flow"):
        lines += ["That closed its flow:", _line(flow), f"  {mailbox.indented(flow['result'])}"]
    return _quoted(lines)


def facts(task: Json) -> list[str]:
    """What sets a task apart, for a model or a person."""
    steps, holder = task["steps"], task["holder"]
    left = len(set(steps) & {*task["waiting_for"], *task["blocked_by"]})
    waits = [id[:8] for id in task["waiting_for"] if id not in steps]
    is_open = task["state"] in ("waiting", "blocked")
    return [
        fact
        for fact in (
            task["priority"] != "normal" and task["priority"],
            holder and f"by {holder}",
            not holder and task["assignee"] and f"for {task['assignee']}",
            steps and f"flow {len(steps) - left}/{len(steps)}",
            is_open and waits and f"after {' '.join(waits)}",
            is_open
            and task["blocked_by"]
            and "needs " + " ".join(i[:8] for i in task["blocked_by"]),
        )
        if fact
    ]


def _line(task: Json) -> str:
    lease = [f"until {task['lease_until']}"] if task["lease_until"] else []
    label = text.one_line(", ".join([task["id"][:8], task["state"], *facts(task), *lease]), 400)
    return f"- [{label}] {text.one_line(task['title'], 200)}"


def _quoted(lines: list[str]) -> str:
    return notes.wrap([mailbox.CAUTION, *lines])
