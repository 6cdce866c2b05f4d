"""The entries on our own server."""

from typing import cast

from kemory.auth.environments import Environment
from kemory.vault import cache, entry_input, replies
from kemory.vault.interface import EntryPage, EntryQuery, Memory, Write
from kemory.vault.server_connection import OWN, ServerConnection


class ServerEntries:
    def __init__(self, environment: Environment, connection: ServerConnection) -> None:
        self._environment = environment
        self._connection = connection

    def read(self, query: EntryQuery) -> EntryPage:
        asked = entry_input.query(query)
        page = self._connection.json("POST", f"{OWN}/entries/read", asked, writes=False, timeout=30)
        return cast(EntryPage, replies.as_object(page, "items", "now"))

    def write(self, writes: list[Write]) -> list[Memory]:
        safe = entry_input.writes(writes)
        try:
            done = self._connection.json("POST", f"{OWN}/entries", {"writes": safe}, timeout=30)
        finally:  # A write that failed may still have arrived.
            cache.changed(self._environment)
        written: list[Memory] = replies.as_object(done, "items", writes=True)["items"]
        return written
