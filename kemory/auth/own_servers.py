"""Which addresses are a `kemory server`. Noted on disk, because hooks cannot ask the network."""

from kemory import paths
from kemory.auth import account, cells, credentials

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kemory.auth.environments import Environment

HEADER = "X-Kemory-Server"  # On every reply of ours.
ABOUT = "/api/v1/server"
_FILE_NAME = "own-servers.json"
_unsaved: dict[str, bool] = {}


def is_at(url: str) -> bool | None:
    """None until the address has answered once."""
    if cells.is_known_cell(url):
        return False
    return _unsaved.get(url, credentials.read_object(paths.state(_FILE_NAME)).get(url))


def serves(environment: Environment) -> bool:
    return not environment.is_embedded and bool(is_at(account.current(environment).url))


def runs_our_vault(environment: Environment) -> bool:
    return environment.is_embedded or serves(environment)


def must_ask(environment: Environment) -> bool:
    """Signing in settles it, so only a key in KEMORY_API_KEY leaves it open."""
    if environment.is_embedded or not credentials.key_from_variable():
        return False
    return is_at(account.current(environment).url) is None


def note(url: str, is_own: bool) -> None:
    if cells.is_known_cell(url) or is_at(url) is is_own:
        return
    path = paths.state(_FILE_NAME)
    try:
        credentials.write_object(path, credentials.read_object(path) | {url: is_own})
    except OSError:
        _unsaved[url] = is_own


def ask(url: str) -> dict[str, Any]:
    """What our server says of itself, such as `issuer` and `client_id`. Empty for any other."""
    from kemory.auth import issuer, reply_limit

    if cells.is_known_cell(url):
        return {}
    with reply_limit.client(timeout=5) as client:
        response = issuer.send(client, "GET", url + ABOUT)
    if HEADER not in response.headers:
        return {}
    note(url, True)
    return issuer.json_object(response) if response.is_success else {}
