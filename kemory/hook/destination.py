"""The vault as a hook reaches it: the embedded one, or a remote one's outbox and cached copies."""

from kemory import settings, text
from kemory.vault import records
from kemory.vault.database import Database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.auth.environments import Environment
    from kemory.hook.prompts import Prompt
    from kemory.hook.sessions import Session
    from kemory.project import Project
    from kemory.vault.interface import Briefing, EntryStore, Json, Memory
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
        from kemory.hook import batches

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
                where: Json = {"kind": records.PROMPTS, "project": session.project}
                records.insert(self.database, draft, author=session.agent, **where)

    def briefing(self, project: Project, namespaces: list[str]) -> Briefing:
        if not self.outbox:
            from kemory.vault import briefing

            return briefing.gather(self.database, project, namespaces)
        from kemory.vault import copies, project_copy, remote_brief

        copy = project_copy.ProjectCopy(self.environment, project, namespaces)
        unsent, until = self.outbox.newest(), copies.deadline(copies.PATIENT)
        if copy.is_served(until):
            return copy.briefing(unsent, until)
        return remote_brief.briefing(self.environment, project, namespaces, unsent, until)

    def memories(self, project: Project, namespaces: list[str]) -> Database | None:
        """Where to match a prompt. None for a remote vault that is not our own server."""
        if not self.outbox:
            return self.database
        from kemory.vault import copies, project_copy

        copy = project_copy.ProjectCopy(self.environment, project, namespaces)
        until = copies.deadline(copies.HURRIED)
        return copy.memories(until) if copy.is_served(until, hurried=True) else None

    def entries(self, project: Project, author: str = "hook") -> EntryStore:
        """Never waits long for a server. Beside a hosted vault, they are the embedded one's."""
        from kemory.vault.entries import Entries

        if self.outbox:
            from kemory.toolsets import brief
            from kemory.vault import copied_entries, copies, project_copy

            copy = project_copy.ProjectCopy(self.environment, project, brief.namespaces())
            until = copies.deadline(copies.HURRIED)
            if copy.is_served(until, hurried=True):
                return copied_entries.CopiedEntries(copy, author, until)
        return Entries(self.database, project, author)

    def note_recall(self, entry_point: str, memories: list[Memory], *, matched: bool) -> None:
        if not self.outbox:
            from kemory.vault import usage

            usage.note(self.database, entry_point, memories, matched)
            return
        from kemory.auth import account, own_servers

        if own_servers.serves(self.environment):
            from kemory.vault import cache, recall_log

            store = cache.Cache(account.current(self.environment))
            recall_log.note(store, entry_point, memories, matched)

    def close(self, *, deliver_now: bool = False) -> None:
        is_pending = self.outbox is not None and self.outbox.next_due() is not None
        self.database.close()
        if is_pending:
            from kemory.vault import background

            background.wake(self.environment, from_hook=deliver_now)
