"""Where captured prompts go: into the embedded vault, or the outbox of whoever is signed in."""

from __future__ import annotations

from kemory import settings, text
from kemory.hook import batches
from kemory.vault import records
from kemory.vault.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.hook.prompts import Prompt
    from kemory.hook.sessions import Session
    from kemory.vault.interface import Json
    from kemory.vault.outbox import Outbox

_HEADING_ROOM = 100


class Destination:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.name = environment.name
        self.outbox: Outbox | None = None
        self.database = Database()
        if not environment.is_embedded:
            from kemory.auth import account
            from kemory.vault import outbox

            owner = account.current(environment)
            self.name = f"{environment.name} {owner.id} {owner.org}"
            self.outbox = outbox.Outbox(self.database, owner)

    def keep(self, session: Session, fresh: list[Prompt], circumstances: Json) -> None:
        """Store prompts, inside the caller's transaction."""
        settings.debug(f"storing {text.count(len(fresh), 'new prompt')}")
        metadata = {"source": session.agent, **circumstances}
        reserve = _HEADING_ROOM if self.outbox else 0
        for draft in batches.drafts(fresh, session.id, metadata, reserve):
            if self.outbox:
                # Vaults absorb exact repeats, so the heading keeps a second "yes" from vanishing.
                part = records.new_id()[:8]
                heading = f"Prompts in {session.agent}, {draft['occurred_at']} ({part})"
                draft["content"] = f"{heading}\n\n{draft['content']}"
                draft["metadata"]["project"] = session.project
                self.outbox.add(draft)
            else:
                where = {"kind": records.PROMPTS, "project": session.project}
                records.insert(self.database, draft, author=session.agent, **where)

    def close(self, *, deliver_now: bool = False) -> None:
        is_pending = self.outbox is not None and self.outbox.next_due() is not None
        self.database.close()
        if is_pending:
            from kemory.vault import background

            background.wake(self.environment, from_hook=deliver_now)
