"""A vault behind the REST protocol. The server's own fields pass through untouched."""

from itertools import islice
from urllib.parse import quote

from kemory.auth import account
from kemory.errors import Forbidden, KemoryError, NotFound, UsageError
from kemory.vault import (
    cache,
    community,
    evidence,
    naming,
    outbox,
    remote_brief,
    remote_export,
    replies,
)
from kemory.vault.connection import Connection
from kemory.vault.database import Database
from kemory.vault.entries import Entries
from kemory.vault.refusals import status_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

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

API = "/api/v1"
PAGE = 100
SIMILAR = 5
MAX_QUERY = 1000
SHORT_ID = 8
_NO_RESTORING = "cannot list or restore forgotten memories"
_NO_PURGING = "cannot erase a memory's history. Leave out --purge to hide the memory"
_NO_PINNING = "cannot pin a memory. Leave out --pin"


class RemoteVault:
    def __init__(
        self, environment: Environment, project: Project, author: str, command: str = ""
    ) -> None:
        self.environment = environment
        self.project = project
        self.author = author
        self.connection = Connection(environment, command=command)
        self._local: Database | None = None

    @property
    def entries(self) -> EntryStore:
        """The embedded vault's, since this one cannot change a record atomically."""
        self._local = self._local or Database()
        return Entries(self._local, self.project, self.author)

    def store(self, draft: Draft) -> Memory:
        if draft.get("pinned"):
            raise self._unable(_NO_PINNING)
        if "supersedes" in draft:
            raise self._unable(
                "cannot supersede a memory. Use `kemory edit`, or forget the old one"
            )
        if "occurred_at" in draft and self.connection.is_community():
            raise self._unable("cannot keep when something happened. Leave out --occurred-at")
        body = dict(draft)
        if not body.get("ttl_seconds"):
            body.pop("ttl_seconds", None)
        if "namespace" not in body and self.project.namespace:
            # Or the server would file project:shop-api's notes under project:shop.
            body |= {"namespace": self.project.namespace, "allow_duplicate": True}
        try:
            return self._write("POST", f"{API}/memories", body)
        except KemoryError as error:
            if "namespace" in body or status_of(error) != 422 or not self.connection.is_community():
                raise
        body["namespace"] = naming.personal_namespace(draft)
        return self._write("POST", f"{API}/memories", body)

    def search(self, search: Search) -> Json:
        if search.get("forgotten"):
            raise self._unable(_NO_RESTORING)
        asked = {name: value for name, value in search.items() if name != "all_projects"}
        tags: list[str] = []
        if community.would_ignore(search) and self.connection.is_community():
            if lacking := community.lacks(search):
                raise self._unable(lacking)
            tags = search["tags"]
        if search["limit"] <= PAGE and not tags:
            return self._page(asked)
        # Tags that the server ignores must be applied before the offset is.
        skipped = search["offset"] if tags else 0
        found = self._every(asked | {"offset": search["offset"] - skipped})
        wanted = (memory for memory in found if set(tags) <= set(replies.tags(memory)))
        items = list(islice(wanted, skipped, skipped + search["limit"]))
        page = {"limit": search["limit"], "offset": search["offset"]}
        return {"items": items, "total": len(items), "total_mode": "page", **page}

    def ask(self, question: Question) -> Json:
        try:
            asked = _without_secrets(dict(question))
            return replies.as_object(self._read("POST", f"{API}/ask", asked, timeout=120))
        except NotFound:
            if not self.connection.is_community():
                raise
        return evidence.gather(self, question)

    def get(self, memory_id: str, *, forgotten: bool = False) -> Memory:
        if forgotten:
            raise self._unable(_NO_PURGING)
        return replies.as_memory(self._read("GET", self._path(memory_id)))

    def history(self, memory_id: str) -> list[Json]:
        return replies.as_rows(self._read("GET", f"{self._path(memory_id)}/history"))

    def similar(self, memory_id: str) -> list[Memory]:
        try:
            return replies.as_rows(self._read("GET", f"{self._path(memory_id)}/similar"))
        except NotFound:
            if not self.connection.is_community():
                raise
        memory = self.get(memory_id)
        query = {"query": memory["content"][:MAX_QUERY], "search_mode": "hybrid"}
        found = self._page(query | {"limit": SIMILAR + 1, "offset": 0})["items"]
        return [other for other in found if other.get("memory_id") != memory["memory_id"]][:SIMILAR]

    def edit(self, memory_id: str, changes: Draft) -> Memory:
        if "pinned" in changes:
            raise self._unable(_NO_PINNING)
        if "namespace" in changes:
            raise self._unable("cannot move a memory. Remember it anew, then forget the old one")
        if changes.get("ttl_seconds") == 0:
            raise self._unable("cannot lift an expiry. Give a longer --ttl")
        try:
            return self._write("PUT", self._path(memory_id), changes, removed=True)
        except KemoryError as error:
            if status_of(error) != 405:
                raise
        raise self._unable("cannot edit a memory. Remember it anew, then forget the old one")

    def rate(self, memory_id: str, rating: str, reason: str) -> None:
        raise self._unable("takes ratings only from agents, through its MCP tools")

    def forget(self, memory_id: str) -> None:
        path = self._path(memory_id)
        try:
            self.connection.json("DELETE", path)
        finally:
            cache.changed(self.environment, removed=True)

    def restore(self, memory_id: str) -> Memory:
        raise self._unable(_NO_RESTORING)

    def purge(self, memory_id: str) -> None:
        raise self._unable(_NO_PURGING)

    def namespaces(self, *, all_projects: bool) -> list[Json]:
        rows = replies.as_rows(self._read("GET", f"{API}/namespaces"))
        if not rows and self.connection.is_community():
            return community.namespaces(self.connection)
        return rows

    def namespace_summary(self, namespace: str) -> Json:
        # Dots too, or a namespace named .. would be read as a step up.
        path = f"{API}/namespaces/{quote(namespace, safe=':', errors='replace')}/summary"
        path = path.replace(".", "%2E") if not namespace.strip(".") else path
        try:
            return replies.as_object(self._read("GET", path, timeout=30))
        except Forbidden:
            if not self.connection.is_community():
                raise
        return community.namespace_summary(self.connection, namespace)

    def briefing(self, namespaces: list[str]) -> Briefing:
        unsent = outbox.newest_of(account.current(self.environment))
        return remote_brief.briefing(self.environment, self.project, namespaces, unsent)

    def export(self) -> Iterator[Memory]:
        return remote_export.memories(self.connection)

    def add_all(self, batches: Iterable[list[Json]], total: int, progress: Progress) -> Json:
        from kemory.vault import remote_import

        return remote_import.add_all(self, batches, total, progress)

    def note_recall(self, entry_point: str, memories: list[Memory], *, matched: bool) -> None:
        """The server counts its own recalls."""

    def stats(self, days: int) -> Json:
        return self._analytics("summary", {"days": days})

    def memory_stats(self, query: UsageQuery) -> Json:
        return self._analytics("memories", dict(query))

    def prove_round_trip(self) -> None:
        replies.as_object(self._read("GET", f"{API}/me"))

    def close(self) -> None:
        self.connection.close()
        if self._local:
            self._local.close()

    def _read(self, method: str, path: str, body: object = None, **how: Any) -> object:
        return self.connection.json(method, path, body, writes=False, **how)

    def _write(self, method: str, path: str, body: object, *, removed: bool = False) -> Memory:
        try:
            answer = self.connection.json(method, path, body, timeout=30)
            return replies.as_memory(answer, writes=True)
        finally:  # A write that failed may still have arrived.
            cache.changed(self.environment, removed=removed)

    def _page(self, search: Json) -> Json:
        answer = self._read("POST", f"{API}/memories/search", _without_secrets(search), timeout=60)
        items = replies.as_rows(answer)
        return (answer if isinstance(answer, dict) else {}) | {"items": items}

    def _every(self, search: Json) -> Iterator[Memory]:
        """Each result once, although a write between two pages shifts them."""
        offset = search["offset"]
        seen: set[object] = set()
        while True:
            page = self._page(search | {"limit": PAGE, "offset": offset})
            fresh = [memory for memory in page["items"] if memory.get("memory_id") not in seen]
            seen.update(memory.get("memory_id") for memory in fresh)
            yield from fresh
            offset += len(page["items"])
            if not fresh or (len(page["items"]) < PAGE and offset >= (page.get("total") or 0)):
                return

    def _path(self, memory_id: str) -> str:
        prefix = naming.id_prefix(memory_id)
        whole = prefix if naming.is_whole_id(prefix) else self._complete(prefix)
        return f"{API}/memories/{whole}"

    def _complete(self, prefix: str) -> str:
        """The protocol takes only whole ids, so look through the list for this one."""
        everything = self._every({"offset": 0, "search_mode": "hybrid"})
        matches: list[str] = []
        # Eight digits are as good as unique, so the rest of a large vault is not fetched.
        while not (matches and len(prefix) >= SHORT_ID):
            ids = [str(memory.get("memory_id")) for memory in islice(everything, PAGE)]
            matches += [found for found in ids if found.startswith(prefix)]
            if len(matches) > 1:
                raise UsageError(f"Several ids start with {prefix}. Give more of the id.")
            if not ids:
                break
        if not matches:
            raise NotFound(f"No memory has the id {prefix}. `kemory ls` shows them.")
        return quote(matches[0], safe="")

    def _analytics(self, report: str, params: Json) -> Json:
        with community.lacking(self.connection, "usage figures"):
            path = f"{API}/analytics/recall/{report}"
            return replies.as_object(self._read("GET", path, params=params, timeout=30))

    def _unable(self, what: str) -> KemoryError:
        return KemoryError(f"The remote vault ({self.environment.name}) {what}.")


def _without_secrets(asked: Json) -> Json:
    """A vault may log what it is asked, or pass it to a model."""
    from kemory import redaction

    return asked | {"query": redaction.redact(asked["query"])} if "query" in asked else asked
