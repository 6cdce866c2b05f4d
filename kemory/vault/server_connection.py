"""Requests to our own server: they name their project and author, and a write can be repeated."""

import json
import time
from urllib.parse import quote

from kemory.auth import own_servers
from kemory.errors import KemoryError, Unavailable, Unreachable, UsageError
from kemory.vault import records, replies
from kemory.vault.connection import Connection
from kemory.vault.refusals import MaybeArrived, status_of, with_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from kemory.auth.environments import Environment
    from kemory.project import Project
    from kemory.vault.interface import Json

OWN = "/api/v1/own"
RETRY_PAUSES = (0.1, 0.3, 1, 2)
RETRY_SECONDS = 45  # No new attempt after this. It allows one after a write that timed out.
_BAD_INPUT = (400, 413, 422)
_GATEWAY_TROUBLE = (502, 504)


class ServerConnection(Connection):
    def __init__(
        self, environment: Environment, project: Project | None, author: str, **how: Any
    ) -> None:
        super().__init__(environment, **how)
        named = json.dumps({"keys": project.keys, "name": project.name}) if project else ""
        self._origin = {
            "X-Kemory-Project": quote(named, safe=""),
            "X-Kemory-Author": quote(author, safe=" ", errors="replace"),
        }

    def json(
        self,
        method: str,
        path: str,
        body: object = None,
        params: Mapping[str, Any] | None = None,
        **same: Any,
    ) -> Any:
        """A write is repeated while the server is away, unless it brings `headers` of its own."""
        if same.get("writes", method != "GET") and "headers" not in same:
            return self._repeating(method, path, body, params, **same)
        try:
            return super().json(method, path, body, params, **same)
        except KemoryError as error:
            if status_of(error) in _BAD_INPUT:
                raise with_status(UsageError(str(error)), status_of(error)) from None
            raise

    def parts(self, digests: dict[str, str], namespaces: list[str]) -> Json:
        """The project's `parts` whose digest is not the given one, and the `digests` of all."""
        asked = {"digests": digests, "namespaces": namespaces}
        answer = self.json("POST", f"{OWN}/project", asked, writes=False, timeout=30)
        return replies.as_object(answer, "parts", "digests")

    def count_recalls(self, recalls: list[Json]) -> None:
        once = {"Idempotency-Key": records.new_id()}
        self.json("POST", f"{OWN}/recalls", {"recalls": recalls}, headers=once, timeout=2)

    def _repeating(self, *request: Any, **same: Any) -> Any:
        headers = {"Idempotency-Key": records.new_id()}
        stop_at, pauses = time.monotonic() + RETRY_SECONDS, list(RETRY_PAUSES)
        doubt: KemoryError | None = None
        while True:
            try:
                return self.json(*request, headers=headers, **same)
            except KemoryError as error:
                is_gateways = status_of(error) in _GATEWAY_TROUBLE
                if not (is_gateways or isinstance(error, Unreachable | Unavailable)):
                    raise
                if is_gateways or isinstance(error, MaybeArrived):
                    doubt = error  # A later "nothing was sent" would not be the whole truth.
                if not pauses or time.monotonic() > stop_at:
                    raise (doubt or error) from None
            time.sleep(pauses.pop(0))

    def _all_headers(
        self, credentials: Mapping[str, str], extra: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        # A bridge outlives sign-ins, and the next may be to another kind of vault.
        origin = self._origin if own_servers.is_at(self.url) else {}
        return super()._all_headers(credentials, {**origin, **(extra or {})})
