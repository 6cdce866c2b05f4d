"""Signing in with a code that is confirmed in any browser (RFC 8628, with PKCE)."""

import os
import secrets
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from kemory import settings
from kemory.auth import urls
from kemory.auth.issuer import Grant, Issuer, Refusal, seconds, text
from kemory.errors import KemoryError, RateLimited, Unavailable, Unreachable

_SCOPE = "openid profile email offline_access"
_GRANT_TYPE = "urn:ietf:params:oauth:grant-type:device_code"
_SLOW_DOWN = 5  # Seconds added to the interval.
_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Code:
    code: str
    page: str
    page_with_code: str


def run(issuer: Issuer, show: Callable[[Code], None]) -> Grant:
    from authlib.oauth2.rfc7636 import create_s256_code_challenge  # Slow to import.

    verifier = secrets.token_urlsafe(32)
    started = issuer.post(
        "device_authorization_endpoint",
        scope=_SCOPE,
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
    )
    device_code, user_code, page = (
        text(started, name) for name in ("device_code", "user_code", "verification_uri")
    )
    if not (device_code and user_code and page):
        raise KemoryError(f"{issuer.url} gave no sign-in code. Check the issuer in `kemory envs`.")
    code = Code(user_code, page, text(started, "verification_uri_complete") or page)
    urls.origin(code.page_with_code)  # Only a web page may be handed to the system to open.
    show(code)

    interval, failures = seconds(started, "interval", 5), 0
    deadline = time.monotonic() + seconds(started, "expires_in", 600)
    while time.monotonic() < deadline:
        try:
            return issuer.grant(
                grant_type=_GRANT_TYPE, device_code=device_code, code_verifier=verifier
            )
        except Refusal as refusal:
            failures = 0
            if refusal.reason == "expired_token":
                break
            if refusal.reason == "access_denied":
                raise KemoryError("The sign-in was denied. Run the command again.") from None
            if refusal.reason == "slow_down":
                interval += _SLOW_DOWN
            elif refusal.reason != "authorization_pending":
                raise
        except Unreachable, Unavailable, RateLimited:
            failures += 1
            if failures == _FAILURES_IN_A_ROW:
                raise
        time.sleep(max(0, min(interval * 2**failures, deadline - time.monotonic())))
    raise KemoryError("The code expired before it was confirmed. Run the command again.")


def has_browser() -> bool:
    if settings.switch("KEMORY_HEADLESS"):
        return False
    if sys.platform in ("darwin", "win32"):
        return not (os.environ.get("SSH_TTY") or os.environ.get("SSH_CONNECTION"))
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def open_in_browser(page: str) -> None:
    """From a child, since a browser can block and can print on our stdout."""
    import subprocess

    null = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "webbrowser", "-t", page]
    subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
