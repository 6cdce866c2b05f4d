"""A vault on our own server, which can do all that the embedded one can."""

import json
import time
from contextlib import suppress
from itertools import islice

from kemory import redaction
from kemory.auth import account
from kemory.errors import KemoryError, Unreachable, UsageError
from kemory.vault import (
    cache,
    evidence,
    naming,
    outbox,
    project_copy,
    recall_log,
    remote_export,
    replies,
)
from kemory.vault.remote import API, PAGE, RemoteVault
from kemory.vault.server_connection import OWN, ServerConnection
from kemory.vault.server_entries import ServerEntries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import (
        Briefing,
        Draft,
        EntryStore,
        Json,
        Memory,
        Progress,
        Question,
        Search,
        UsageQuery,
    )

IMPORT_TIMEOUT = 900
_EXPORT_NAMES = {"id": "memory_id", "author": "source_agent_id"}
_NOT_SENT = ("place", "is_dated", "may_redact")


class ServerVault(RemoteVault):
    connection: ServerConnection

    def __init__(
        self, environment: Environment, project: Project, author: str, command: str = ""
    ) -> None:
        super().__init__(environment, project, author, command)
        self.connection = ServerConnection(environment, project, author, command=command)
        self._has_recalled = False

    @property
    def entries(self) -> EntryStore:
        return ServerEntries(self.environment, self.connection)

    def store(self, draft: Draft) -> Memory:
        return self._write("POST", f"{API}/memories", _body(draft), removed="supersedes" in draft)

    def search(self, search: Search) -> Json:
        if search["limit"] <= PAGE:
            return self._page(dict(search))
        items = list(islice(self._every(dict(search)), search["limit"]))
        page = {"limit": search["limit"], "offset": search["offset"]}
        return {"items": items, "total": len(items), "total_mode": "page", **page}

    def ask(self, question: Question) -> Json:
        return evidence.gather(self, question)

    def get(self, memory_id: str, *, forgotten: bool = False) -> Memory:
        params = {"forgotten": True} if forgotten else None
        return replies.as_memory(self._read("GET", self._path(memory_id), params=params))

    def edit(self, memory_id: str, changes: Draft) -> Memory:
        return self._write("PUT", self._path(memory_id), _body(changes), removed=True)

    def rate(self, memory_id: str, rating: str, reason: str) -> None:
        body = {"rating": rating, "reason": reason}
        self._write("POST", self._own_path(memory_id, "rate"), body)

    def restore(self, memory_id: str) -> Memory:
        return self._write("POST", self._own_path(memory_id, "restore"), {})

    def purge(self, memory_id: str) -> None:
        path = self._path(memory_id)
        try:
            self.connection.json("DELETE", path, params={"purge": True}, timeout=120)
        finally:
            cache.changed(self.environment, removed=True)

    def namespaces(self, *, all_projects: bool) -> list[Json]:
        params = {"all_projects": all_projects}
        return replies.as_rows(self._read("GET", f"{API}/namespaces", params=params))

    def briefing(self, namespaces: list[str]) -> Briefing:
        copy = project_copy.ProjectCopy(self.environment, self.project, namespaces)
        unsent = outbox.newest_of(copy.owner)
        try:
            fresh = self.connection.parts({project_copy.BRIEFING: ""}, namespaces)
        except Unreachable:
            if not (entry := copy.entry()):
                raise
            known = copy.with_unsent(entry.value["parts"][project_copy.BRIEFING], unsent)
            return {**known, "age_seconds": entry.age}
        return copy.with_unsent(fresh["parts"][project_copy.BRIEFING], unsent)

    def export(self) -> Iterator[Memory]:
        return remote_export.memories(self.connection, {"everything": True})

    def add_all(self, batches: Iterable[list[Json]], total: int, progress: Progress) -> Json:
        """In one request, so that all of it arrives or none."""
        rows: list[Json] = []
        limit = replies.as_object(self._read("GET", f"{OWN}/import"), "max_bytes")["max_bytes"]
        size, redact = 0, True
        for batch in batches:
            redact = redact and all(record.get("may_redact", True) for record in batch)
            exported = list(map(_as_exported, batch))
            size += len(json.dumps(exported, ensure_ascii=False).encode(errors="replace"))
            if size > limit:
                raise UsageError(
                    f"The server takes {limit:,} bytes in one import. Nothing was imported: "
                    "split the file, or have the server's --max-import raised."
                )
            rows += exported
        progress("Storing", 0, None)
        try:
            done = self.connection.json(
                "POST", f"{OWN}/import", rows, {"redact": redact}, timeout=IMPORT_TIMEOUT
            )
        finally:
            cache.changed(self.environment)
        counts = replies.as_object(done, "added", "already_there", writes=True)
        return {name: counts.get(name, 0) for name in ("added", "already_there", "changed_here")}

    def note_recall(self, entry_point: str, memories: list[Memory], *, matched: bool) -> None:
        recall_log.note(self._cache(), entry_point, memories, matched)
        self._has_recalled = True

    def stats(self, days: int) -> Json:
        self._send_recalls()
        return super().stats(days)

    def memory_stats(self, query: UsageQuery) -> Json:
        self._send_recalls()
        return super().memory_stats(query)

    def close(self) -> None:
        if self._has_recalled:
            self._send_recalls()
        super().close()

    def _send_recalls(self) -> None:
        with suppress(KemoryError, OSError):
            recall_log.send(self._cache(), self.connection.count_recalls)

    def _cache(self) -> cache.Cache:
        return cache.Cache(account.current(self.environment))

    def _page(self, search: Json) -> Json:
        # `note_recall` does the counting.
        params = {"counted": False, "utc_offset": time.localtime().tm_gmtoff // 60}
        answer = self._read("POST", f"{API}/memories/search", search, params=params, timeout=60)
        return replies.as_object(answer, "items")

    def _path(self, memory_id: str) -> str:
        return f"{API}/memories/{naming.id_prefix(memory_id)}"

    def _own_path(self, memory_id: str, action: str) -> str:
        return f"{OWN}/memories/{naming.id_prefix(memory_id)}/{action}"


def _body(draft: Draft) -> Json:
    """What still looks like a secret was kept on purpose, with --no-redact."""
    return {**draft, "redact": all(redaction.redact_data(one) == one for one in draft.values())}


def _as_exported(record: Json) -> Json:
    return {_EXPORT_NAMES.get(k, k): v for k, v in record.items() if k not in _NOT_SENT}
