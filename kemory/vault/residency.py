"""Which of the hosted service's regions holds an organisation's data.

A token follows a move, so a server's word counts only when it names a region that we know.
"""

from kemory.auth import account, cells
from kemory.vault import refusals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    import httpx


def can_move_from(url: str) -> bool:
    return cells.is_known_cell(url) and not account.url_override()


def home_in(cell: object) -> str | None:
    """The region to move to, according to the answer of /residency/cell."""
    if isinstance(cell, dict) and cell.get("is_home_cell") is False:
        return _named(cell.get("cell_hosts"))
    return None


def home_after(response: httpx.Response, url: str, answers_at: Callable[[str], bool]) -> str | None:
    """Where to repeat a request, if `url` refused it for being the wrong region."""
    if not (refusals.is_wrong_region(response) and can_move_from(url)):
        return None
    named = _named(refusals.detail(response).get("target_hosts"))
    if named and named != url:
        return named
    others = (other for other in cells.KNOWN_CELLS.values() if other != url)
    return next(filter(answers_at, others), None)


def _named(hosts: object) -> str | None:
    return cells.known_cell(hosts.get("api")) if isinstance(hosts, dict) else None
