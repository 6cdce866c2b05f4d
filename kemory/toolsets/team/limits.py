"""How much one agent may write, and writing again when another got there first."""

import time
from collections.abc import Callable

from kemory import text
from kemory.errors import Conflict, RateLimited, Unavailable
from kemory.toolsets.team.agents import Agent, seconds_between
from kemory.vault import drafts
from kemory.vault.interface import Memory, Write

MAX_TEXT = 4000
MAX_LINE = 200
WINDOW_SECONDS = 600
ALLOWANCES = {"messages": 30, "tasks": 1000}
_ATTEMPTS = 40


class Overtaken(Exception):
    """What was read has changed since."""


def within(what: str, given: object, limit: int = MAX_TEXT, *, needed: bool = False) -> str:
    return drafts.checked_text(what, given, limit, needed=needed)


def spending(agent: Agent, what: str, count: int) -> Write:
    """The write that counts against the agent's allowance, to go with what is counted."""
    since, spent = agent.profile.get(what) or (agent.now, 0)
    left = WINDOW_SECONDS - seconds_between(since, agent.now)
    if left <= 0:
        since, spent = agent.now, 0
    if spent + count > ALLOWANCES[what] and not agent.is_person:
        raise RateLimited(
            f"An agent may post {ALLOWANCES[what]:,} {what} in {text.duration(WINDOW_SECONDS)}. "
            f"Try again in {text.duration(max(1, left))}."
        )
    return agent.saving(**{what: [since, spent + count]})


def commit(agent: Agent, writes: list[Write]) -> list[Memory]:
    try:
        return agent.entries.write(writes)
    except Conflict:
        raise Overtaken from None


def persist[Result](agent: Agent, attempt: Callable[[], Result]) -> Result:
    """`attempt` reads, decides and commits."""
    for number in range(_ATTEMPTS):
        try:
            return attempt()
        except Overtaken:
            import random  # Not at the top: the bridge imports this to list its tools.

            time.sleep(random.uniform(0, 0.01 * number))
            agent.reload()
    raise Unavailable("Other agents keep changing the same thing. Try again.")


def audience(team: str | None) -> Write:
    return {"visibility": "team", "team_id": team} if team else {}
