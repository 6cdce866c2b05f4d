"""Reading a remote vault's export one memory at a time, and refusing anything else."""

from __future__ import annotations

from decimal import Decimal

from kemory.vault import refusals, replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from kemory.vault.connection import Connection
    from kemory.vault.interface import Json, Memory

TIMEOUT = 300


def memories(connection: Connection, params: Json | None = None) -> Iterator[Memory]:
    """Raises, however late, unless the whole answer is an export."""
    import httpx
    import ijson

    response = connection.send(
        "GET", "/api/v1/memories/export", params=params, timeout=TIMEOUT, stream=True
    )
    at = ""
    if response.status_code in (404, 422) and connection.is_community():
        response = connection.send("GET", "/api/v1/community/export", timeout=TIMEOUT, stream=True)
        at = "memories"
    try:
        if not response.is_success:
            raise refusals.error_for(response)
        events = ijson.parse(ijson.from_iter(response.iter_bytes()))
        for memory in ijson.items(_with_array(events, at), f"{at}.item".lstrip(".")):
            yield replies.as_object(memory, "content")
    except (ijson.JSONError, UnicodeDecodeError):
        raise refusals.not_json(response) from None
    except httpx.RequestError as error:
        raise refusals.no_answer(error) from None
    finally:
        response.close()


def _with_array(events: Iterator[Any], at: str) -> Iterator[Any]:
    """Without this, JSON of any other shape would pass for an empty vault."""
    found = False
    for event in events:
        found = found or event[:2] == (at, "start_array")
        # The parser's own `use_float` would also refuse whole numbers of more than 64 bits.
        yield (*event[:2], float(event[2])) if isinstance(event[2], Decimal) else event
    if not found:
        raise replies.unexpected()
