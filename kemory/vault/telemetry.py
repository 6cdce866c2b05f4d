"""The hosted account's choice about usage analytics. This program itself sends none."""

from kemory.vault import community, replies
from kemory.vault.connection import Connection
from kemory.vault.interface import Json

PATH = "/api/v1/user/telemetry-preference"


def preference(connection: Connection, opted_in: bool | None = None) -> Json:
    """The setting, after changing it if `opted_in` is given."""
    with community.lacking(connection, "telemetry setting"):
        if opted_in is None:
            return {"opted_in": True} | replies.as_object(connection.json("GET", PATH))
        answer = connection.json("PUT", PATH, {"opted_in": opted_in})
        return {"opted_in": opted_in} | replies.as_object(answer, writes=True)
