"""The background child: deliver a remote vault's outbox, refresh its brief, and end."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from filelock import FileLock, Timeout

from kemory import paths
from kemory.auth import account, environments, own_servers
from kemory.auth.environments import Environment
from kemory.errors import KemoryError, RateLimited, SignedOut, Unavailable, Unreachable
from kemory.project import Project
from kemory.vault import (
    cache,
    copied_entries,
    copies,
    is_own_server,
    project_copy,
    project_sync,
    recall_log,
    remote_brief,
)
from kemory.vault.connection import Connection
from kemory.vault.database import Database, Row
from kemory.vault.interface import Json
from kemory.vault.outbox import Outbox, without_heading
from kemory.vault.refusals import status_of
from kemory.vault.server_connection import OWN, ServerConnection

COMMAND = "hook capture"
LIFETIME_SECONDS = 120
WORKING_SECONDS = 60  # No new request after this: being ended in mid-refresh loses the sign-in.
RETRY_PAUSES = (0.1, 0.3, 1, 2)
WRITE_TIMEOUT_SECONDS = 30
PAGE = 100
LOOKUPS_BEFORE_RESENDING_BLIND = 20


class Sync:
    def __init__(self, environment: Environment, stop_at: float) -> None:
        self._stop_at = stop_at
        self._environment = environment
        self._owner = account.current(environment)
        self._cache = cache.Cache(self._owner)
        self._connections: dict[tuple[str, ...], ServerConnection] = {}

    def run(self) -> None:
        if not self._owner.signed_in:
            return
        try:
            is_own = is_own_server(self._environment, COMMAND)
        except KemoryError as error:
            self._note_outcome(str(error))
            return
        if is_own:
            self._deliver_entries()
        self._refresh(copies.Copy.is_awaited)
        self._deliver_all()
        self._refresh(copies.Copy.is_due)
        if is_own:
            recall_log.send(self._cache, self._connection(self._owner.org).count_recalls)
        self._cache.drop_unused()

    def _refresh(self, is_needed: Callable[[copies.Copy], bool]) -> None:
        try:
            if own_servers.serves(self._environment):
                for copy in filter(is_needed, project_copy.wanted(self._environment)):
                    if time.monotonic() < self._stop_at:
                        project_sync.refresh(copy, self._connection(self._owner.org, copy.project))
                        self._note_outcome(None)
            elif is_needed(copies.Copy(self._environment, cache.brief_name())):
                self._refresh_brief()
                self._note_outcome(None)
        except (KemoryError, OSError) as error:
            self._note_outcome(str(error))

    def _note_outcome(self, failure: str | None) -> None:
        if account.current(self._environment).signed_in:  # Else logout has cleared the cache.
            copies.note_outcome(self._cache, failure)

    def _deliver_entries(self) -> None:
        """What hooks wrote to the projects' copies, in order."""
        for name in sorted(self._cache.names(copied_entries.UNSENT)):
            if time.monotonic() >= self._stop_at:
                return
            if not (batch := self._cache.read(name)):
                continue
            copy = project_copy.of_view(self._environment, batch.value["view"])
            connection = self._connection(self._owner.org, copy.project, batch.value["author"])
            body, once = {"writes": batch.value["writes"]}, {"Idempotency-Key": name}
            try:
                connection.json(
                    "POST", f"{OWN}/entries", body, headers=once, timeout=WRITE_TIMEOUT_SECONDS
                )
            except KemoryError as error:
                if _is_passing(error):
                    return
                project_sync.refetch(copy)
            self._cache.note_write()
            self._cache.take(name)

    def _deliver_all(self) -> None:
        outbox = Outbox(Database(), self._owner)
        outbox.adopt(former_account="")
        failures = 0
        while time.monotonic() < self._stop_at and (row := outbox.next_due()):
            try:
                self._deliver(outbox, row)
            except KemoryError as error:
                outbox.note_failure(row, str(error), refused=not _is_passing(error))
                if isinstance(error, SignedOut) or failures == len(RETRY_PAUSES):
                    break
                if _is_passing(error):
                    time.sleep(RETRY_PAUSES[failures])
                    failures += 1
            else:
                self._cache.note_write()
                outbox.remove(row)
                failures = 0
        outbox.database.close()

    def _deliver(self, outbox: Outbox, row: Row) -> None:
        connection, body = self._connection(row["org"]), json.loads(row["body"])
        outbox.note_attempt(row)  # First, so that being killed in mid-send counts as an attempt.
        path = "/api/v1/memories"
        if own_servers.serves(self._environment):  # It knows a repeat by its id.
            path, body = f"{OWN}/prompts", without_heading(body) | {"memory_id": row["id"]}
        elif row["attempts"] and self._has_arrived(connection, row, body):
            return
        stored = connection.json(
            "POST",
            path,
            body,
            headers={"Idempotency-Key": row["id"]},
            timeout=WRITE_TIMEOUT_SECONDS,
        )
        if not isinstance(stored, dict):
            raise Unreachable("The vault did not confirm the write.")

    def _has_arrived(self, connection: Connection, row: Row, body: Json) -> bool:
        try:
            newest = _newest(connection, namespace=body["namespace"])
        except KemoryError as error:
            if _is_passing(error) and row["attempts"] < LOOKUPS_BEFORE_RESENDING_BLIND:
                raise
            return False  # A vault that cannot be searched still absorbs an exact repeat.
        return any(memory.get("content") == body["content"] for memory in newest)

    def _refresh_brief(self) -> None:
        started, connection = time.time(), self._connection(self._owner.org)
        with ThreadPoolExecutor() as pool:
            newest = pool.submit(_newest, connection)
            depth = {"depth": cache.brief_depth()}
            context = connection.json("GET", "/api/v1/user/context", params=depth)
            memories = [] if newest.exception() else newest.result()
        if account.current(self._environment).signed_in:  # Else logout has cleared the cache.
            self._cache.write(cache.brief_name(), remote_brief.to_cache(context, memories), started)

    def _connection(
        self, org: str, project: Project | None = None, author: str = "hook"
    ) -> ServerConnection:
        """To any other vault than our own server, it is a plain connection."""
        key = (org, author, project.name, *project.keys) if project else (org,)
        if key not in self._connections:
            how = {"command": COMMAND, "org": org or None, "only_as": self._owner}
            self._connections[key] = ServerConnection(self._environment, project, author, **how)
        return self._connections[key]


def _newest(connection: Connection, **filters: str) -> list[Json]:
    search = {"limit": PAGE, "offset": 0, "search_mode": "hybrid", **filters}
    page = connection.json("POST", "/api/v1/memories/search", search, writes=False)
    items = page.get("items") if isinstance(page, dict) else None
    return [item for item in items or [] if isinstance(item, dict)]


def _is_passing(error: KemoryError) -> bool:
    """Whether the trouble is with the vault or the way there, not with this one request."""
    status = status_of(error) or 500
    return isinstance(error, SignedOut | Unreachable | RateLimited | Unavailable) or status >= 500


def main(environment_name: str) -> None:
    stop_at = time.monotonic() + WORKING_SECONDS
    limit = threading.Timer(LIFETIME_SECONDS, os._exit, [1])
    limit.daemon = True
    limit.start()
    environment = environments.choose(environment_name)
    lock = os.path.join(paths.private_folder("locks"), f"sync-{environment.name.encode().hex()}")
    # One child works and one more may wait its turn, so that no wake-up is ever lost.
    next_in_line = FileLock(f"{lock}.next", timeout=0, mode=0o600)
    try:
        next_in_line.acquire()
    except Timeout:
        return
    with FileLock(lock, mode=0o600):
        next_in_line.release()
        Sync(environment, stop_at).run()


if __name__ == "__main__":
    main(sys.argv[1])
