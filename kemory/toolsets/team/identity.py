"""Which agent is calling a tool or a command.

A hook knows its session, and tells the model an id to pass as `me`. A bridge is not told its
session, so without `me` it acts only where there can be no doubt.
"""

import time
from contextlib import closing, suppress

from kemory.errors import Conflict, Forbidden, UsageError
from kemory.toolsets.team import agents
from kemory.toolsets.team.agents import Agent
from kemory.vault import records
from kemory.vault.interface import EntryQuery, EntryStore, Vault, Write

# A client starts its bridge and its first hook together, in either order, and a hook leaves a
# recent note of its session as it is.
_STARTED = time.time() - agents.REFRESH_SECONDS
_THIS_PROCESS = records.new_id()
_PERSON = "person"


def caller(vault: Vault, me: str | None, *, joining: bool = False) -> Agent:
    client = agents.as_word(vault.author)
    id = agents.word("agent's id", me) if me else _only_session(vault, client, joining)
    if {client, id.partition("-")[0]} & {agents.HUMAN, agents.EVERYONE}:
        raise UsageError("An agent cannot act as `human` or `all`. Pass your own id as `me`.")
    agent = Agent(vault.entries, id, client)
    agent.show_present()
    return agent


def person(entries: EntryStore, *, is_alone: bool) -> Agent:
    """On a server each user has an id, which is the same on all of their machines."""
    id = agents.HUMAN if is_alone else f"{agents.HUMAN}-{_mark_of_user(entries)}".rstrip("-")
    return Agent(entries, id, agents.HUMAN)


def _only_session(vault: Vault, client: str, joining: bool) -> str:
    if not vault.project.root:  # The server's own MCP, which keeps no sessions.
        if not joining:
            raise UsageError("Call kemory_join_team first, and pass the id that it gives as `me`.")
        return agents.id_of(client, records.new_id())
    from kemory.vault.database import Database

    with closing(Database()) as database:
        seen = database.run(
            "SELECT DISTINCT value FROM session_notes WHERE at > ? AND topic = ?",
            (_STARTED, agents.session_topic(client, vault.project.key)),
        )
    if len(seen) > 1:
        raise UsageError(
            f"Several {client} sessions are at work here. Pass your id as `me`: "
            "it is in this session's kemory notes."
        )
    return str(seen[0][0]) if seen else agents.id_of(client, _THIS_PROCESS)


def _mark_of_user(entries: EntryStore) -> str:
    query: EntryQuery = {"kinds": ["agent"], "topics": [_PERSON], "states": [_PERSON]}
    if not (found := entries.read(query)["items"]):
        mark: Write = {"kind": "agent", "topic": _PERSON, "state": _PERSON, "content": _PERSON}
        with suppress(Conflict, Forbidden):
            entries.write([mark | {"personal": True, "unique": True, "quiet": True}])
        found = entries.read(query)["items"]
    return str(found[-1]["memory_id"][:8]) if found else ""
