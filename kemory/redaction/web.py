"""Secrets in URLs and HTTP headers that no telling name introduces."""

from kemory.redaction import values
from kemory.redaction.families import WEBHOOKS
from kemory.redaction.names import HINT, PASSWORD, SECRET, TOKEN, rank
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import (
    ALNUM,
    BLANK,
    QUOTES,
    REACH,
    occurrences,
    skip,
    skip_all,
    skip_back,
    table,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_SCHEMES = table("bearer basic token bot apikey api-key key ssws negotiate ntlm splunk dpop")
_STAND_INS = table("password pass passwd pwd pw secret token")
_COOKIE_CHARS = ALNUM + "!#$%&()*+-./:<=>?@[]^_{|}~"
_TRACKING_COOKIES = table("_ga _gid _fbp _gcl")


def find(text: str, folded: str) -> Spans:
    yield from _userinfo(text)
    yield from _go_dsn(text)
    yield from _webhooks(text, folded)
    yield from _authorization(text, folded)
    yield from _cookies(text, folded)


def _userinfo(text: str) -> Spans:
    for at, opener in occurrences(text, ("://", ":\\/\\/")):
        start = at + len(opener)
        url = text[start : start + 2000]
        if "@" not in url or url[0].isspace():
            continue
        url = url.partition("://")[0].split(maxsplit=1)[0] if not url.startswith("://") else ""
        url = url.partition('"')[0]
        user, colon, rest = url.partition(":")
        if not colon or any(mark in user for mark in "/?#["):
            user = url.partition("@")[0]
            if "@" in url and "/" not in user and values.is_opaque(user):
                yield start, start + len(user)
            continue
        first = rest.find("@")
        port = skip(rest, 0, "0123456789")
        if first < 0 or (port and rest[port] in "/?#,") or ("@" in user and "/" in rest[:first]):
            if values.is_opaque(name := user.partition("@")[0]) and "@" in user:
                yield start, start + len(name)
            continue
        password = rest[: _last_at(rest, first)]
        if password in ("", "x-oauth-basic", "x", "api_token", "X"):
            if values.is_opaque(user):
                yield start, start + len(user)
        elif not values.is_placeholder(password) and password.lower() not in _STAND_INS:
            yield start + len(user) + 1, start + len(user) + 1 + len(password)


def _last_at(rest: str, at: int) -> int:
    """A password may hold "@" and "/" itself: it ends at the first "@" that a host follows."""
    while (following := rest.find("@", at + 1, REACH)) >= 0:
        host = rest[at + 1 : skip(rest, at + 1, ALNUM + ".-_:")]
        is_plain = "." in host or ":" in host or (host.isalpha() and host.islower())
        if is_plain and rest[at + 1 + len(host)] in "/?,')":
            break
        at = following
    return at


def _go_dsn(text: str) -> Spans:
    for at, _ in occurrences(text, ("@tcp(", "@unix(")):
        start = skip_back(text, at, _COOKIE_CHARS + ";,")
        user, _, password = text[start:at].partition(":")
        if values.is_secret(password, PASSWORD, literal=True):
            yield start + len(user) + 1, at


def _webhooks(text: str, folded: str) -> Spans:
    done = 0
    for at, marker in occurrences(folded, WEBHOOKS):
        start = at + len(marker)
        path = text[start : skip(text, start, ALNUM + "/_-@.%:=")].rstrip(".:")
        if at >= done and any(len(part) >= 16 and looks_random(part) for part in path.split("/")):
            done = skip_back(text, skip_all(text, start, ALNUM + "/_-@.%:="), ".:")
            yield start, done
    for at, marker in occurrences(folded, ("?code=", "&code=", "appid=")):
        if span := values.secret_at(text, at + len(marker), HINT, stops="&#\"'"):
            yield span


def _authorization(text: str, folded: str) -> Spans:
    done = 0
    for at, word in occurrences(folded, ("authorization", "bearer ", "basic ")):
        after, strength = at + len(word), TOKEN if word == "bearer " else HINT
        if word == "authorization":
            value = skip(text, after, QUOTES + BLANK + "\\]:=,>", 12)
            scheme = skip(text, value, ALNUM + "-", 24)
            is_header = text[after:value].strip() or folded[value:scheme] in _SCHEMES
            if not is_header or text[scheme : scheme + 1] != " ":
                continue
            after = scheme + 1
            strength = TOKEN if folded[value:scheme] in _SCHEMES else HINT
        if at >= done and (span := values.secret_at(text, after, strength, stops="\"'")):
            done = span[1]
            yield span


def _cookies(text: str, folded: str) -> Spans:
    done = 0
    for at, word in occurrences(folded, ("cookie", " -b ")):
        if at < done:
            continue
        at = skip(text, at + len(word), QUOTES + BLANK + "s\\]:=,", 8)
        while text.startswith("=", equals := skip(text, at, ALNUM + "_.-", 80)) and equals > at:
            name, start = text[at:equals], skip(text, equals + 1, '"', 1)
            done = skip_all(text, start, _COOKIE_CHARS)
            strength = SECRET if rank(name) else HINT
            if not name.startswith(_TRACKING_COOKIES) and values.is_secret(
                text[start:done], strength, literal=False
            ):
                yield start, done
            if not text.startswith((";", '";'), done):
                break
            at = skip(text, done, '"; ', 4)
