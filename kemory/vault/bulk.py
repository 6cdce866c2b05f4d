"""Many records into and out of the embedded vault, with all that it knows of each."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kemory import clock
from kemory.vault import records, scope
from kemory.vault.database import Database, Row, slots
from kemory.vault.history import EVENT, events_of
from kemory.vault.interface import Json, Memory, Progress
from kemory.vault.search import index

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.vectors import Vectors

_IDENTITY = (
    *("content", "kind", "project", "namespace", "session_id", "occurred_at", "status"),
    *("owner", "audience", "state", "topic"),
)
_COLUMNS = (
    *_IDENTITY,
    *("id", "pinned", "rated_up", "rated_down", "version", "author", "visibility", "team_id"),
    *("created_at", "updated_at", "ttl_seconds", "expires_at", "superseded_by", "checksum"),
    *("content_type", "metadata"),
)


def export(database: Database) -> Iterator[Memory]:
    for row in database.stream(*_to_export(database, after=0)):
        yield _exported(database, row)


def export_page(database: Database, after: int, limit: int) -> dict[int, Memory]:
    """The next records by `seq`, for a reader that may not keep the database in between."""
    sql, values = _to_export(database, after)
    rows = database.run(f"{sql} LIMIT ?", (*values, limit))
    return {row["seq"]: _exported(database, row) for row in rows}


def _to_export(database: Database, after: int) -> tuple[str, tuple[object, ...]]:
    within = scope.visible(database).where("status != 'forgotten' AND seq > ?", after)
    sql = (
        "SELECT *, EXISTS (SELECT 1 FROM history WHERE record = records.seq) AS has_history"
        f" FROM records WHERE {within.sql} ORDER BY seq"
    )
    return sql, within.values


def _exported(database: Database, row: Row) -> Memory:
    history = events_of(database, row["seq"]) if row["has_history"] else []
    ratings = {name: row[name] for name in ("rated_up", "rated_down")}
    return records.as_memory(row) | ratings | {"history": history}


def add_all(
    database: Database, batches: Iterable[list[Json]], total: int, progress: Progress
) -> Json:
    with database:
        arrival = _Arrival(database)
        done = 0
        for batch in batches:
            arrival.add(batch)
            done += len(batch)
            progress("Storing", done, total)
        arrival.relink()
    return dict(arrival.counts)


def embed_all(vectors: Vectors | None, progress: Progress) -> int:
    """How many records got a vector. Without a model, none do."""
    if vectors is None:
        return 0
    vectors.adopt()
    done, total = 0, vectors.backlog()

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress("Indexing memories", done, total)

    vectors.fill_all(advance)
    return done


class _Arrival:
    """One import, inside its transaction."""

    def __init__(self, database: Database) -> None:
        self.counts = Counter(added=0, already_there=0, changed_here=0)
        self._database = database
        self._last_before = database.value("SELECT coalesce(max(seq), 0) FROM records")
        self._matched: set[str] = set()  # A record stands for one row of the file at most.
        self._new_ids: dict[str, str] = {}

    def add(self, batch: list[Json]) -> None:
        for record in batch:
            record |= records.placing(self._database, record) | {"owner": self._database.owner}
            if record["owner"] and record["id_is_derived"]:  # Two users may import the same file.
                record["id"] = records.derived_id(f"{record['owner']} {record['id']}")
        fresh = self._without_known_text(self._without_known_id(batch))
        self.counts.update(added=len(fresh), already_there=len(batch) - len(fresh))
        if not fresh:
            return
        for record in fresh:
            record["metadata"] = json.dumps(record["metadata"], ensure_ascii=False)
            record["pinned"] = int(record.get("pinned", False))
        last = self._database.value("SELECT coalesce(max(seq), 0) FROM records")
        self._database.run_many(
            f"INSERT INTO records ({', '.join(_COLUMNS)}) VALUES ({slots(_COLUMNS)})",
            [tuple(map(record.get, _COLUMNS)) for record in fresh],
        )
        added = self._select("id, seq", "seq > ?", last)
        seqs = dict(map(tuple, added))
        for record in fresh:
            record["seq"] = seqs[record["id"]]
        index.add(self._database, [record for record in fresh if record["status"] == "active"])
        self._database.run_many(
            f"INSERT INTO history (record, {', '.join(EVENT)}) VALUES (?, {slots(EVENT)})",
            [(one["seq"], *map(event.get, EVENT)) for one in fresh for event in one["history"]],
        )

    def relink(self) -> None:
        """Point what was superseded at the id that its successor has here."""
        if not self._new_ids:
            return
        is_linked = "seq > ? AND superseded_by IS NOT NULL"
        linked = self._select("seq, superseded_by", is_linked, self._last_before)
        self._database.run_many(
            "UPDATE records SET superseded_by = ? WHERE seq = ?",
            [(self._new_ids[id], seq) for seq, id in linked if id in self._new_ids],
        )

    def _without_known_id(self, batch: list[Json]) -> list[Json]:
        holders: dict[str, Row | Json] = {
            row["id"]: row for row in self._having("id", [record["id"] for record in batch])
        }
        unknown = []
        for record in batch:
            holder = holders.setdefault(record["id"], record)
            if holder is record:
                unknown.append(record)
            elif self._is_same(holder, record):
                self._matched.add(record["id"])
                differs = any(holder[name] != record[name] for name in ("content", "status"))
                self.counts["changed_here"] += differs
            else:
                # Derived, so that the next import of this file finds it.
                taken = record["id"]
                record["id"] = records.derived_id(f"{record['owner']}{taken} {record['content']}")
                self._new_ids[taken] = record["id"]
                is_free = not self._having("id", [record["id"]])
                if is_free and holders.setdefault(record["id"], record) is record:
                    unknown.append(record)
        return unknown

    def _is_same(self, holder: Row | Json, record: Json) -> bool:
        """Whether the record that has this one's id is this one, perhaps edited since."""
        if holder["content"] == record["content"] or record["id_is_derived"]:
            return True
        was_here = not isinstance(holder, dict) and holder["seq"] <= self._last_before
        return was_here and bool(holder["created_at"] == record["created_at"])

    def _without_known_text(self, batch: list[Json]) -> list[Json]:
        for record in batch:
            record["checksum"] = records.checksum(record["content"])
        now = clock.now()
        alike: defaultdict[tuple[object, ...], list[Row]] = defaultdict(list)
        checksums = list({record["checksum"] for record in batch})
        for row in self._having("checksum", checksums, "AND +seq <= ?", self._last_before):
            if (row["expires_at"] or now) >= now:
                alike[tuple(row[name] for name in _IDENTITY)].append(row)
        unknown = []
        for record in batch:
            for row in alike.get(tuple(map(record.get, _IDENTITY)), []):
                has_it_all = record["metadata"].items() <= json.loads(row["metadata"]).items()
                if has_it_all and row["id"] not in self._matched:
                    self._matched.add(row["id"])
                    self._new_ids[record["id"]] = row["id"]
                    break
            else:
                unknown.append(record)
        return unknown

    def _having(self, column: str, values: list[object], more: str = "", *also: int) -> list[Row]:
        return self._select("*", f"{column} IN ({slots(values)}) {more}", *values, *also)

    def _select(self, columns: str, condition: str, *values: object) -> list[Row]:
        """Other people's records must not change the outcome, and may be arriving meanwhile."""
        within = scope.visible(self._database).where(condition, *values)
        sql = f"SELECT {columns} FROM records WHERE {within.sql}"
        return self._database.run(sql, within.values)
