"""Recalls that our own server has yet to count, so that handing out a memory waits for nothing."""

from kemory.errors import KemoryError
from kemory.vault import records, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from kemory.vault.cache import Cache
    from kemory.vault.interface import Json, Memory

MOST = 500
_PREFIX = "recall"


def note(store: Cache, entry_point: str, memories: list[Memory], matched: bool) -> None:
    recall = {"entry_point": entry_point, "matched": matched, "tokens": usage.tokens_of(memories)}
    try:
        if len(store.names(_PREFIX)) < MOST:  # The server may be away for months.
            store.write(f"{_PREFIX}-{records.new_id()}", recall)
    except OSError:
        pass  # Bookkeeping that no reader should fail for.


def send(store: Cache, post: Callable[[list[Json]], object]) -> None:
    taken = {name: entry for name in store.names(_PREFIX)[:MOST] if (entry := store.take(name))}
    if not taken:
        return
    try:
        post([entry.value for entry in taken.values()])
    except KemoryError as error:
        if error.code in ("unreachable", "unavailable", "rate_limited"):  # So it did not arrive.
            for name, entry in taken.items():
                store.write(name, entry.value)
