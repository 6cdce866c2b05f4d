"""Our own server's entries as hooks reach them: in the project's copy, so also offline."""

import os
import time

from kemory import clock, settings
from kemory.errors import SignedOut, Unreachable
from kemory.vault import background, entry_input, project_copy, records
from kemory.vault.database import Database
from kemory.vault.entries import Entries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import EntryPage, EntryQuery, Memory, Write

UNSENT = "unsent-entries"  # Starts the name of each batch in the cache that waits for the child.


class CopiedEntries:
    def __init__(self, copy: project_copy.ProjectCopy, author: str, until: float) -> None:
        self._copy = copy
        self._author = author
        self._entries: Entries | None = None
        try:
            copy.part(project_copy.ENTRIES, until, hurried=True)
        except (SignedOut, Unreachable) as error:
            settings.debug(f"no copy of the entries: {error}")
        else:
            if os.path.exists(copy.entries_path):
                self._entries = Entries(Database(copy.entries_path), copy.project, author)

    def read(self, query: EntryQuery) -> EntryPage:
        return self._entries.read(query) if self._entries else {"items": [], "now": clock.now()}

    def write(self, writes: list[Write]) -> list[Memory]:
        """Shows in the copy at once. If the server then refuses it, it is dropped."""
        if not self._entries:
            raise Unreachable("The server's entries have not been fetched yet.")
        safe = entry_input.writes(writes)
        for write in safe:
            if "id" not in write:
                write.setdefault("new_id", records.new_id())
        written = self._entries.write(safe)
        copy = self._copy
        batch = {"view": copy.view, "author": self._author, "writes": safe}
        copy.store.write(f"{UNSENT}-{time.time_ns()}-{records.new_id()}", batch)
        background.wake(copy.environment)
        return written
