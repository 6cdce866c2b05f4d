"""How often, and how much, a caller may send."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import Request
from starlette.types import Message, Receive

from kemory.server.failures import TooLarge, TooMany


class Rate:
    """So many a minute for each name, in this worker. 0 is no limit."""

    def __init__(self, scope: str, per_minute: int) -> None:
        self._scope = scope
        self._allowance = RateLimitItemPerMinute(per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, name: str) -> None:
        if self._allowance.amount and not self._limiter.hit(self._allowance, name):
            reset = self._limiter.get_window_stats(self._allowance, name).reset_time
            raise TooMany(self._scope, max(1, math.ceil(reset - time.time())))


async def with_body_read(request: Request, limit: int) -> Receive:
    """Read the body now, so that every route refuses a large one alike, chunked or not."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge(limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TooLarge(limit)
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
