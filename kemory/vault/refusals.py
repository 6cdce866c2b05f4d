"""A remote vault's bad answers, as errors that say what happened and what to do next."""

from kemory import errors, text
from kemory.errors import KemoryError, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import httpx

    from kemory.vault.interface import Json

MAX_REASON = 400
MAY_HAVE_ARRIVED = "The change may have been made: check before you repeat it."
_KINDS = {
    401: errors.SignedOut,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    429: errors.RateLimited,
    503: errors.Unavailable,
}


class MaybeArrived(Unreachable):
    """A write went out, and no answer came back."""

    code = "maybe_arrived"


def status_of(error: KemoryError) -> int | None:
    """The HTTP status that the vault answered with, if it answered."""
    return getattr(error, "status", None)


def with_status(error: KemoryError, status: int | None) -> KemoryError:
    vars(error)["status"] = status
    return error


def error_for(response: httpx.Response, *, writes: bool = False, advice: str = "") -> KemoryError:
    """The error that a response's status stands for. Its body must have been read."""
    status = response.status_code
    said = reason(response).rstrip(".") or response.reason_phrase
    message = f"The vault answered {status}: {said}. {advice or _advice(response, writes)}"
    kind = KemoryError if is_wrong_region(response) else _KINDS.get(status, KemoryError)
    return with_status(kind(message.strip()), status)


def is_wrong_region(response: httpx.Response) -> bool:
    refused = response.status_code == 403
    return refused and detail(response).get("code") == "ORG_WRONG_RESIDENCY_CELL"


def no_answer(error: httpx.RequestError, *, writes: bool = False) -> KemoryError:
    import httpx

    from kemory.auth.reply_limit import TooLarge

    place = error.request.url.netloc.decode()
    if isinstance(error, TooLarge):
        message = f"The reply of the vault at {place} was not read: {error}."
        if writes:
            return MaybeArrived(f"{message} {MAY_HAVE_ARRIVED}")
        return KemoryError(f"{message} Ask for less, or check the vault's URL.")
    if isinstance(error, httpx.LocalProtocolError):  # Its text quotes the header, a secret.
        message = "The key or organisation has a character that HTTP cannot carry. Check it."
        return with_status(KemoryError(message), None)
    cause = "timed out" if isinstance(error, httpx.TimeoutException) else str(error).rstrip(".")
    message = f"No answer from the vault at {place} ({cause or 'connection lost'})."
    unsent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
    if writes and not isinstance(error, (*unsent, httpx.UnsupportedProtocol)):
        return with_status(MaybeArrived(f"{message} {MAY_HAVE_ARRIVED}"), None)
    step = f"{'Nothing was sent. ' if writes else ''}Check the network, then try again."
    return with_status(Unreachable(f"{message} {step}"), None)


def not_json(response: httpx.Response, *, writes: bool = False) -> KemoryError:
    message = (
        f"{response.url.host} did not answer with the JSON that a vault sends. "
        "Check the vault's URL, and any proxy or Wi-Fi sign-in page in between."
    )
    error = MaybeArrived(f"{message} {MAY_HAVE_ARRIVED}") if writes else KemoryError(message)
    return with_status(error, response.status_code)


def detail(response: httpx.Response) -> Json:
    """What an error's body says, as an object whichever form the server chose."""
    try:
        body = response.json()
    except ValueError, RecursionError:
        return {}
    found = body.get("detail", body) if isinstance(body, dict) else None
    if isinstance(found, list):
        # Each problem's `input` echoes what was submitted, so it is never shown.
        found = "; ".join(_problem(item) for item in found if isinstance(item, dict))
    return found if isinstance(found, dict) else {"message": found}


def reason(response: httpx.Response) -> str:
    found = detail(response)
    said = found.get("message") or found.get("error") or found.get("code") or ""
    return text.one_line(said, MAX_REASON) if isinstance(said, str) else ""


def retry_after(response: httpx.Response) -> float | None:
    """How many seconds the server asked us to wait."""
    import time
    from email.utils import parsedate_to_datetime

    asked = response.headers.get("Retry-After") or str(detail(response).get("retry_after_seconds"))
    try:
        if asked.replace(".", "", 1).isdecimal():
            return float(asked)
        return max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    except ValueError, OverflowError:
        return None


def _problem(item: Json) -> str:
    place = item.get("loc")
    return f"{place[-1]}: {item.get('msg')}" if place else str(item.get("msg"))


def _advice(response: httpx.Response, writes: bool) -> str:
    status, found = response.status_code, detail(response)
    if status in (429, 503):
        wait = retry_after(response)
        return f"Try again in {wait:.0f} s." if wait else "Try again shortly."
    if status >= 500:
        return MAY_HAVE_ARRIVED if writes else "Try again later."
    if 300 <= status < 400:
        return "Redirects are not followed: give kemory the vault's own URL."
    if is_wrong_region(response):
        return "This organisation's data is in another region: choose it with --env or KEMORY_URL."
    if found.get("error") == "related_namespace":
        names = [str(row.get("namespace")) for row in found.get("suggested") or []]
        others = " or ".join(f"--namespace {name}" for name in names) or "another --namespace"
        return f"Nothing was stored. Pass {others}, or --force to create this one."
    return "`kemory whoami` shows the account and organisation in use." if status == 403 else ""
