"""Reading a remote vault's export one memory at a time, and refusing anything else."""

from decimal import Decimal

from kemory.vault import refusals, replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from kemory.vault.connection import Connection
    from kemory.vault.interface import Json, Memory

TIMEOUT = 300
MAX_DEPTH = 100
_PIECE = 1 << 20  # The parser reads a long string from its start again for each piece.
_DEPTH_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def memories(connection: Connection, params: Json | None = None) -> Iterator[Memory]:
    """Raises, however late, unless the whole answer is an export."""
    import httpx
    import ijson

    from kemory.auth import reply_limit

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
        reply_limit.restart(response)  # The limit is on each memory, not on them all.
        events = ijson.basic_parse(ijson.from_iter(response.iter_bytes(_PIECE)))
        located = _with_array(ijson.parse(_checked(events)), at)
        for memory in ijson.items(located, f"{at}.item".lstrip(".")):
            reply_limit.restart(response)
            yield replies.as_object(memory, "content")
    except ijson.JSONError, UnicodeDecodeError:
        raise refusals.not_json(response) from None
    except httpx.RequestError as error:
        raise refusals.no_answer(error) from None
    finally:
        response.close()


def _checked(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    depth = 0
    for event, value in events:
        depth += _DEPTH_STEPS.get(event, 0)
        if depth > MAX_DEPTH:  # The next parser's memory grows with the square of the depth.
            raise replies.unexpected()
        # The parser's own `use_float` would also refuse whole numbers of more than 64 bits.
        yield event, float(value) if isinstance(value, Decimal) else value


def _with_array(events: Iterator[Any], at: str) -> Iterator[Any]:
    """Without this, JSON of any other shape would pass for an empty vault."""
    found = False
    for event in events:
        found = found or event[:2] == (at, "start_array")
        yield event
    if not found:
        raise replies.unexpected()
