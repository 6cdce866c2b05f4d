"""The vault in a database: this machine's own or, with a viewer, a server's."""

from itertools import islice

from kemory import text
from kemory.errors import Conflict, KemoryError, NotFound, UsageError
from kemory.vault import analytics, briefing, evidence, naming, records, scope, usage
from kemory.vault.database import slots
from kemory.vault.entries import Entries
from kemory.vault.history import events_of
from kemory.vault.search import index, pertinent, ranking
from kemory.vault.search.meaning import Meaning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from kemory.project import Project
    from kemory.vault.database import Database, Row
    from kemory.vault.interface import (
        Briefing,
        Draft,
        Json,
        Memory,
        Progress,
        Question,
        Search,
        UsageQuery,
    )

SIMILAR = 5
ALIKE = 3
SUMMARY_LINES = 20
ID_LENGTH = 36


class EmbeddedVault:
    def __init__(
        self, database: Database, project: Project, author: str, meaning: Meaning | None = None
    ) -> None:
        self.database = database
        self.project = project
        self.author = author
        self.meaning = meaning or Meaning(database)

    @property
    def entries(self) -> Entries:
        return Entries(self.database, self.project, self.author)

    def store(self, draft: Draft) -> Memory:
        personal = naming.personal_namespace(draft)
        kind = records.PROMPTS if records.is_captured(draft) else records.MEMORY
        with self.database:
            old = self._to_rewrite(draft["supersedes"]) if "supersedes" in draft else None
            if old and "visibility" not in draft:
                draft = {**draft, "visibility": old["visibility"], "team_id": old["team_id"]}
            if old and "namespace" not in draft:
                namespace, project = old["namespace"], old["project"]
            else:
                namespace = draft.get("namespace") or self.project.namespace or personal
                project = records.project_for(namespace, self.project)
            if kind == records.PROMPTS:
                project = str(draft["metadata"].get("project") or project)
            draft = {**draft, "namespace": namespace}
            if repeat := self._exact_repeat(draft, kind, project):
                memory = self._absorb(repeat, draft)
            else:
                memory = self._memory(
                    records.insert(
                        self.database,
                        draft,
                        kind=kind,
                        project=project,
                        author=self.author,
                    )
                )
            if old and old["id"] != memory["memory_id"]:
                replaced = {"status": "superseded", "superseded_by": memory["memory_id"]}
                self._change(old, replaced, "superseded", f"by {memory['memory_id']}")
        if repeat or kind == records.PROMPTS:
            return memory
        others = self._beside(memory["memory_id"], project)
        alike = pertinent.resembling(self.database, draft["content"], others, self.meaning)[:ALIKE]
        return memory | {"similar": alike} if alike else memory

    def search(self, search: Search) -> Json:
        within = scope.for_search(self.database, search, self.project)
        limit, offset = search["limit"], search["offset"]
        page = {"limit": limit, "offset": offset}
        if query := search.get("query"):
            ranked = self._ranked(query, within, search["search_mode"])
            relevant = (match for match in ranked if match[1] >= search.get("min_relevance", 0))
            items = self._memories(islice(relevant, offset, offset + limit))
            return {"items": items, "total": len(items), "total_mode": "page", **page}
        rows = self.database.run(
            f"SELECT * FROM records WHERE {within.sql} ORDER BY seq DESC LIMIT ? OFFSET ?",
            (*within.values, limit, offset),
        )
        total = self.database.value(
            f"SELECT count(*) FROM records WHERE {within.sql}", within.values
        )
        items = [records.as_memory(row) for row in rows]
        return {"items": items, "total": total, "total_mode": "exact", **page}

    def ask(self, question: Question) -> Json:
        return evidence.gather(self, question)

    def get(self, memory_id: str, *, forgotten: bool = False) -> Memory:
        return records.as_memory(self._find(memory_id, forgotten=forgotten))

    def history(self, memory_id: str) -> list[Json]:
        row = self._find(memory_id)
        created = {
            "created_at": row["created_at"],
            "event_type": "created",
            "actor_id": row["author"],
            "reason": None,
            "previous_content": None,
        }
        later = events_of(self.database, row["seq"])
        return [
            event | {"actor_type": "user" if event["actor_id"] == "cli" else "agent"}
            for event in (created, *later)
        ]

    def similar(self, memory_id: str) -> list[Memory]:
        row = self._find(memory_id)
        ranked = self._ranked(row["content"], self._beside(row["id"], row["project"]), "hybrid")
        return self._memories(islice(ranked, SIMILAR))

    def edit(self, memory_id: str, changes: Draft) -> Memory:
        with self.database:
            row = self._to_rewrite(memory_id)
            values = records.columns(changes)
            if changes.get("namespace", row["namespace"]) != row["namespace"]:
                values["project"] = records.project_for(changes["namespace"], self.project)
            if any(row[name] != value for name, value in values.items()):
                self._change(row, values | {"version": row["version"] + 1}, "updated")
            return self._memory(row["seq"])

    def rate(self, memory_id: str, rating: str, reason: str) -> None:
        column = "rated_up" if rating == "up" else "rated_down"
        with self.database:
            row = self._find(memory_id)
            if self.database.viewer:
                self.database.viewer.require_rating(row)
            values = {column: row[column] + 1, "updated_at": row["updated_at"]}
            self._change(row, values, column, reason or None)

    def forget(self, memory_id: str) -> None:
        with self.database:
            self._change(self._to_change(memory_id), {"status": "forgotten"}, "forgotten")

    def restore(self, memory_id: str) -> Memory:
        with self.database:
            row = self._to_change(memory_id, forgotten=True)
            if records.status(row) == "active":
                raise Conflict(f"Memory {row['id'][:8]} is not forgotten: nothing to restore.")
            values: Json = {"status": "active", "superseded_by": None}
            if records.status(row) == "expired":
                values |= records.columns({"ttl_seconds": 0})
            self._change(row, values, "restored")
            return self._memory(row["seq"])

    def purge(self, memory_id: str) -> None:
        self._delete(memory_id)
        self.database.scrub()

    def namespaces(self, *, all_projects: bool) -> list[Json]:
        live = scope.live(self.database)
        within = live if all_projects else scope.seen_from(self.project, live)
        rows = self.database.run(
            f"SELECT namespace, count(*) AS count FROM records WHERE {within.sql}"
            " GROUP BY namespace ORDER BY namespace",
            within.values,
        )
        return [dict(row) | {"chat_count": 0, "description": None} for row in rows]

    def namespace_summary(self, namespace: str) -> Json:
        newest: Search = {"limit": SUMMARY_LINES, "offset": 0, "search_mode": "fts"}
        page = self.search(
            {**newest, "namespace": namespace, "all_projects": not self.project.name}
        )
        if not page["items"]:
            raise NotFound(f"Nothing is stored in {namespace}. See `kemory namespaces`.")
        lines = [f"- {text.one_line(memory['content'], 200)}" for memory in page["items"]]
        return {"namespace": namespace, "count": page["total"], "summary": "\n".join(lines)}

    def briefing(self, namespaces: list[str]) -> Briefing:
        return briefing.gather(self.database, self.project, namespaces)

    def export(self) -> Iterator[Memory]:
        from kemory.vault import bulk

        return bulk.export(self.database)

    def add_all(self, batches: Iterable[list[Json]], total: int, progress: Progress) -> Json:
        from kemory.vault import bulk

        counts = bulk.add_all(self.database, batches, total, progress)
        if not self.database.viewer:  # A server embeds in the background.
            bulk.embed_all(self.meaning.vectors(), progress)
        return counts

    def note_recall(self, entry_point: str, memories: list[Memory], *, matched: bool) -> None:
        usage.note(self.database, entry_point, memories, matched)

    def stats(self, days: int) -> Json:
        return analytics.summary(self.database, days)

    def memory_stats(self, query: UsageQuery) -> Json:
        return analytics.by_memory(self.database, query)

    def prove_round_trip(self) -> None:
        probe = f"probe {records.new_id()}"
        stored = self.store({"content": probe, "namespace": "user:probe", "ttl_seconds": 60})
        try:
            found = islice(self._ranked(probe, scope.live(self.database), "fts"), 1)
            if [self._memory(seq)["memory_id"] for seq, _ in found] != [stored["memory_id"]]:
                raise KemoryError(f"{self.database.path} stored a test memory but cannot find it.")
        finally:
            self._delete(stored["memory_id"])

    def close(self) -> None:
        self.database.close()

    def _find(self, memory_id: str, *, forgotten: bool = False) -> Row:
        prefix = naming.id_prefix(memory_id)
        within = scope.visible(self.database).where("id >= ? AND id < ?", prefix, prefix + "g")
        sql, values = f"SELECT * FROM records WHERE {within.sql}", within.values
        if len(prefix) == ID_LENGTH:
            # People who cannot see each other's records may have imported the same id.
            sql += " ORDER BY owner = ? DESC, seq LIMIT 1"
            rows = self.database.run(sql, (*values, self.database.owner))
        else:
            rows = self.database.run(f"{sql} LIMIT 2", values)
        if len(rows) > 1:
            raise UsageError(f"Several ids start with {prefix}. Give more of the id.")
        if not rows:
            raise NotFound(f"No memory has the id {prefix}. `kemory ls` shows them.")
        if rows[0]["status"] == "forgotten" and not forgotten:
            raise NotFound(f"That memory was forgotten. `kemory restore {prefix}` brings it back.")
        return rows[0]

    def _to_change(self, memory_id: str, *, forgotten: bool = False) -> Row:
        row = self._find(memory_id, forgotten=forgotten)
        if self.database.viewer:
            self.database.viewer.require_changing(row)
        return row

    def _to_rewrite(self, memory_id: str) -> Row:
        row = self._to_change(memory_id)
        if row["kind"] in records.UNLISTED_KINDS:
            raise UsageError(f"That is no memory: use the commands for each {row['kind']}.")
        return row

    def _beside(self, memory_id: str, project: str) -> scope.Scope:
        projects = [records.PERSONAL, project, *self.project.keys]
        return scope.live(self.database).among("+project", projects).where("id != ?", memory_id)

    def _ranked(self, query: str, within: scope.Scope, mode: str) -> Iterator[tuple[int, float]]:
        probe = None if mode == "fts" else self.meaning.probe(query)
        if mode == "dense" and not probe:
            raise KemoryError("Searching by meaning needs a model. See `kemory embeddings`.")
        return ranking.rank(self.database, query, within, probe, by_words=mode != "dense")

    def _memory(self, seq: int) -> Memory:
        (row,) = self.database.run("SELECT * FROM records WHERE seq = ?", (seq,))
        return records.as_memory(row)

    def _memories(self, ranked: Iterable[tuple[int, float]]) -> list[Memory]:
        """Without any that was purged or made private since it was ranked."""
        scores = dict(ranked)
        within = scope.visible(self.database).where(f"seq IN ({slots([*scores])})", *scores)
        found = self.database.run(f"SELECT * FROM records WHERE {within.sql}", within.values)
        rows = {row["seq"]: row for row in found}
        return [records.as_memory(rows[seq], scores[seq]) for seq in scores if seq in rows]

    def _change(self, row: Row, values: Json, event: str, reason: str | None = None) -> None:
        records.change(self.database, row, values, event, self.author, reason)

    def _delete(self, memory_id: str) -> None:
        with self.database:
            row = self._to_change(memory_id, forgotten=True)
            if self.database.viewer:
                self.database.viewer.require_owning(row)
            index.remove(self.database, row["seq"])
            self.database.run("DELETE FROM records WHERE seq = ?", (row["seq"],))

    def _exact_repeat(self, draft: Draft, kind: str, project: str) -> Row | None:
        placed = records.placing(
            self.database, {"visibility": "user-private", "kind": kind, **draft}
        )
        same = scope.live(self.database).where("checksum = ?", records.checksum(draft["content"]))
        same = same.where("+namespace = ? AND +project = ?", draft["namespace"], project)
        same = same.where("owner = ? AND audience = ?", self.database.owner, placed["audience"])
        same = same.where("+kind = ? AND content = ?", kind, draft["content"])
        rows = self.database.run(f"SELECT * FROM records WHERE {same.sql} LIMIT 1", same.values)
        return rows[0] if rows else None

    def _absorb(self, row: Row, repeat: Draft) -> Memory:
        """Keep what a repeat adds: its tags and other metadata, its pin, or a longer life."""
        known, given = records.as_memory(row)["metadata"], repeat.get("metadata", {})
        tags = list(dict.fromkeys([*known.get("tags", []), *given.get("tags", [])]))
        changes: Draft = {"metadata": known | given | ({"tags": tags} if tags else {})}
        if repeat.get("pinned"):
            changes["pinned"] = True
        if row["expires_at"]:
            ttl = repeat.get("ttl_seconds", 0)
            changes["ttl_seconds"] = ttl and max(ttl, row["ttl_seconds"])
        dedup = {"deduplicated": True, "kind": "exact_hash", "similarity": 1.0}
        return self.edit(row["id"], changes) | {"dedup": dedup}
