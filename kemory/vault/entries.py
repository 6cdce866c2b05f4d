"""The toolsets' data: records of other kinds than memories, with a state and a topic."""

from kemory import clock
from kemory.errors import Conflict, NotFound, UsageError
from kemory.vault import entry_input, records, scope
from kemory.vault.database import slots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.database import Database, Row
    from kemory.vault.interface import EntryPage, EntryQuery, Json, Memory, Write

_ORDERS = {"newest": "seq DESC", "oldest": "seq", "topic": "topic, seq"}
_ID_LENGTH = 36
_COPIED_PER_STATE = 1000


class Entries:
    def __init__(self, database: Database, project: Project, author: str) -> None:
        self.database = database
        self.project = project
        self.author = author

    def read(self, query: EntryQuery) -> EntryPage:
        query = entry_input.query(query)
        within = self._here(query["kinds"], by_id="ids" in query)
        for column, wanted in (("state", query.get("states")), ("topic", query.get("topics"))):
            if wanted is not None:
                within = within.where(f"{column} IN ({slots(wanted)})", *wanted)
        if (ids := query.get("ids")) is not None:
            seqs = [row["seq"] for id in ids if (row := self._find(id, query["kinds"]))]
            within = within.where(f"seq IN ({slots(seqs)})", *seqs)
        if "after" in query:
            within = within.where("seq > ?", query["after"])
        rows = self.database.run(
            f"SELECT * FROM records WHERE {within.sql}"
            f" ORDER BY {_ORDERS[query.get('order', 'newest')]} LIMIT ? OFFSET ?",
            (*within.values, query.get("limit", entry_input.MAX_READ), query.get("offset", 0)),
        )
        return {"items": [self.of_row(row) for row in rows], "now": clock.now()}

    def write(self, writes: list[Write]) -> list[Memory]:
        checked = entry_input.writes(writes)
        with self.database:
            self._delete_expired()
            return [self._write(one) for one in checked]

    def for_hooks(self) -> list[Memory]:
        """Every rule, and the newest of each other kind and state."""
        within = self._here(list(records.ENTRY_KINDS))
        rows = self.database.run(
            "SELECT records.* FROM (SELECT seq,"
            " row_number() OVER (PARTITION BY kind, state ORDER BY seq DESC) AS place"
            f" FROM records WHERE {within.sql}) AS ranked JOIN records ON records.seq = ranked.seq"
            " WHERE place <= ? OR kind = 'rule' ORDER BY records.seq",
            (*within.values, _COPIED_PER_STATE),
        )
        return [self.of_row(row) for row in rows]

    def _write(self, write: Write) -> Memory:
        seq = self._change(write) if "id" in write else self._add(write)
        return self.of_row(self.database.run("SELECT * FROM records WHERE seq = ?", (seq,))[0])

    def _add(self, write: Write) -> int:
        kind, topic = write["kind"], write.get("topic", "")
        is_personal = write.get("personal") or not self.project.name
        project = records.PERSONAL if write.get("personal") else self.project.key
        if write.get("unique"):
            keys = [records.PERSONAL] if project == records.PERSONAL else self.project.keys
            same = scope.live_entries(self.database, [kind]).among("project", keys)
            if self._some(same.where("topic = ?", topic)):
                raise Conflict(f"There already is a {kind} for {topic!r}.")
        new_id = write.get("new_id") or records.new_id()
        if self._some(scope.visible(self.database).where("id = ?", new_id)):
            raise Conflict(f"The id {new_id} is taken.")
        draft = entry_input.draft(write)
        draft["namespace"] = records.NOTES_NAMESPACE if is_personal else self.project.namespace
        more = {"id": new_id, "state": write.get("state", ""), "topic": topic}
        return records.insert(
            self.database, draft, kind=kind, project=project, author=self.author, more=more
        )

    def _change(self, write: Write) -> int:
        row = self._find(write["id"], list(records.ENTRY_KINDS))
        if row is None:
            raise NotFound(f"Nothing in this project has the id {write['id']}.")
        if self.database.viewer:
            self.database.viewer.require_changing(row)
        if write.get("if_version", row["version"]) != row["version"]:
            raise Conflict(f"The {row['kind']} {row['id'][:8]} has changed meanwhile. Try again.")
        values: Json = {name: value for name, value in write.items() if name in ("state", "topic")}
        values |= records.columns(entry_input.draft(write)) | {"version": row["version"] + 1}
        is_moved = values.get("state", row["state"]) != row["state"]
        reason = f"now {values['state']}" if is_moved else None
        quiet = write.get("quiet", False)
        records.change(self.database, row, values, "updated", self.author, reason, quiet=quiet)
        return int(row["seq"])

    def _here(self, kinds: list[str], *, by_id: bool = False) -> scope.Scope:
        live = scope.live_entries(self.database, kinds)
        return live.among(
            "+project" if by_id else "project", [records.PERSONAL, *self.project.keys]
        )

    def _find(self, prefix: str, kinds: list[str]) -> Row | None:
        rows = self._some(
            self._here(kinds, by_id=True).where("id >= ? AND id < ?", prefix, prefix + "g")
        )
        if len(rows) > 1 and len(prefix) < _ID_LENGTH:
            raise UsageError(f"Several ids start with {prefix}. Give more of the id.")
        # People who could not see each other's records may have imported the same id.
        return min(rows, key=lambda row: row["owner"] != self.database.owner, default=None)

    def _some(self, within: scope.Scope) -> list[Row]:
        return self.database.run(f"SELECT * FROM records WHERE {within.sql} LIMIT 9", within.values)

    def of_row(self, row: Row) -> Memory:
        is_own = row["owner"] == self.database.owner
        return records.as_memory(row) | {"seq": row["seq"], "is_own": is_own}

    def _delete_expired(self) -> None:
        """Nobody can restore these, so they go whoever in the organisation wrote them."""
        within = scope.of_organisation(self.database).among("kind", list(records.UNLISTED_KINDS))
        sql = "SELECT created_at FROM records ORDER BY seq DESC LIMIT 1 OFFSET ?"
        witnessed = self.database.value(sql, (clock.WITNESSES,)) or ""
        within = within.where("state IS NOT NULL AND expires_at <= ?", min(clock.now(), witnessed))
        self.database.run(f"DELETE FROM records WHERE {within.sql}", within.values)
