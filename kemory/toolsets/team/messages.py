"""Sending and reading messages, and joining the team."""

from typing import Literal, get_args

from kemory.errors import Conflict, NotFound, UsageError
from kemory.toolsets.team import agents, limits, mailbox
from kemory.toolsets.team.agents import EVERYONE, HUMAN, Agent
from kemory.vault import drafts
from kemory.vault.interface import EntryQuery, EntryStore, Json, Memory, Write

Kind = Literal["note", "question", "request", "result", "handoff", "warning"]
PAGE = 20
MAX_ACKNOWLEDGED = 100


def join(
    agent: Agent, name: str | None, role: str | None, status: str | None, team: str | None
) -> Json:
    changes = {"name": name, "role": role}
    profile = {k: v and agents.word(k, v) for k, v in changes.items() if v is not None}
    if any(value.partition("-")[0] in (HUMAN, EVERYONE) for value in profile.values()):
        raise UsageError(f"`{HUMAN}` and `{EVERYONE}` are addresses. Choose another word.")
    if status is not None:
        profile["status"] = limits.within("status", status, limits.MAX_LINE)
    for other in agents.listed(agent.entries) if name else []:
        is_taken = profile["name"] in (other["name"], other["id"]) and other["active"]
        if is_taken and other["id"] != agent.id:
            raise Conflict(f"{other['id']} has that name. Choose another.")

    def attempt() -> None:
        limits.commit(agent, [agent.saving(**profile) | limits.audience(team)])

    limits.persist(agent, attempt)
    return {"me": agent.id, "agents": agents.listed(agent.entries)}


def send(
    agent: Agent, words: str, to: str | None, kind: str, reply_to: str | None, team: str | None
) -> Json:
    if kind not in get_args(Kind):
        raise UsageError(f"The kind must be one of: {', '.join(get_args(Kind))}.")
    content = limits.within("message", words, needed=True)
    fields = {"from": agent.id, "from_name": agent.profile.get("name", ""), "kind": kind}
    if reply_to:
        asked = _get(agent, reply_to)
        fields["reply_to"] = asked["memory_id"]
        to, team = to or asked["metadata"].get("from"), team or asked.get("team_id")
    message: Write = {"kind": "message", "content": content, "metadata": fields, "quiet": True}
    to = agents.word("address", to or EVERYONE)
    message |= {"topic": to, "state": mailbox.UNREAD}
    message |= {"ttl_seconds": mailbox.KEPT_SECONDS} | limits.audience(team)

    def attempt() -> Memory:
        return limits.commit(agent, [message, limits.spending(agent, "messages", 1)])[0]

    sent = limits.persist(agent, attempt)
    if reply_to and asked["topic"] in agent.addresses:
        acknowledge(agent, reply_to)
    return mailbox.shown(sent) | _if_nobody_has(to, agent.entries)


def _if_nobody_has(address: str, entries: EntryStore) -> Json:
    """A misspelt address would wait unseen. An absent reader's looks the same, so only warn."""
    if address in (HUMAN, EVERYONE):
        return {}
    for other in agents.listed(entries):
        if address in (other[name] for name in ("id", "name", "role", "client")):
            return {}
    return {
        "warning": f"No agent here has gone by {address} lately, so nobody may read it. "
        f"The user is `{HUMAN}`, and everyone is `{EVERYONE}`."
    }


def receive(agent: Agent, limit: int = PAGE) -> Json:
    """The unread messages, which are then read."""
    waiting = mailbox.unread(agent)
    taken = [mailbox.shown(m) for m in waiting[:limit] if mailbox.take(agent, m)]
    return {"messages": taken, "more": len(waiting) > limit}


def history(entries: EntryStore, after: int, limit: int = PAGE) -> Json:
    """The whole channel in order, from a number on. Nothing is marked."""
    drafts.in_range("The number to read after", after, 0, 2**53)
    query: EntryQuery = {"kinds": ["message"], "states": list(mailbox.STATES), "order": "oldest"}
    found = entries.read(query | {"after": after, "limit": limit + 1})["items"]
    return {"messages": list(map(mailbox.shown, found[:limit])), "more": len(found) > limit}


def inbox(agent: Agent, *, everything: bool) -> Json:
    """A person's newest messages, oldest first. They stay until they are acknowledged."""
    states = list(mailbox.STATES if everything else mailbox.STATES[:2])
    query: EntryQuery = {"kinds": ["message"], "topics": agent.addresses, "states": states}
    found = agent.entries.read(query | {"limit": mailbox.MAX_WAITING + 1})["items"]
    kept = found[: mailbox.MAX_WAITING][::-1]
    new = {m["seq"] for m in mailbox.unread(agent) if mailbox.take(agent, m)}
    shown = [mailbox.shown(message) | {"new": message["seq"] in new} for message in kept]
    return {"messages": shown, "more": len(found) > len(kept)}


def acknowledge(agent: Agent, id: str) -> Json:
    def attempt() -> Memory:
        message = _get(agent, id)
        fields = message["metadata"]
        if message["topic"] not in (*agent.addresses, EVERYONE):
            raise Conflict(f"That message is for {message['topic']}, who alone can acknowledge it.")
        by = list(dict.fromkeys([*fields.get("acknowledged_by", []), agent.id]))
        write: Write = {"id": message["memory_id"], "if_version": message["version"], "quiet": True}
        write["metadata"] = fields | {"acknowledged_by": by[-MAX_ACKNOWLEDGED:]}
        return limits.commit(agent, [write | {"state": mailbox.ACKNOWLEDGED}])[0]

    return mailbox.shown(limits.persist(agent, attempt))


def _get(agent: Agent, id: str) -> Memory:
    query: EntryQuery = {"kinds": ["message"], "ids": [id], "states": list(mailbox.STATES)}
    found: list[Memory] = agent.entries.read(query)["items"]
    if not found:
        raise NotFound("No message has that id. It may have expired.")
    return found[0]
