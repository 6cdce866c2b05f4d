"""The most that is read of a vault's or an issuer's reply, so that none exhausts the memory."""

import zlib
from collections.abc import Iterator
from typing import Any, cast

import httpx

from kemory.auth import http

MAX_BYTES = 128 << 20
_PIECE = 1 << 16


class TooLarge(httpx.RequestError):
    def __init__(self) -> None:
        super().__init__(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")


def client(headers: dict[str, str] | None = None, **options: Any) -> httpx.Client:
    """One whose responses raise `TooLarge`, however they are read."""
    headers = {"Accept-Encoding": "gzip", **(headers or {})}
    return http.client(headers=headers, event_hooks={"response": [_limit]}, **options)


def restart(response: httpx.Response) -> None:
    """Count from here, for a reader that keeps nothing of what came before."""
    body = cast(_Body, response.stream)
    body.announced = body.count = 0


def _limit(response: httpx.Response) -> None:
    response.stream = _Body(response)


class _Body(httpx.SyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._raw = cast(httpx.SyncByteStream, response.stream)
        # Taken from httpx, which would inflate each chunk whole, whatever that comes to.
        self._is_gzip = response.headers.pop("Content-Encoding", "").lower() == "gzip"
        self.announced = int(response.headers.get("Content-Length", 0))
        self.count = 0

    def __iter__(self) -> Iterator[bytes]:
        if self.announced > MAX_BYTES:
            raise TooLarge
        for piece in self._inflated() if self._is_gzip else self._raw:
            self.count += len(piece)
            if self.count > MAX_BYTES:
                raise TooLarge
            yield piece

    def close(self) -> None:
        self._raw.close()

    def _inflated(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            for chunk in self._raw:
                if inflater.eof:
                    raise zlib.error("data after the end")
                while not inflater.eof and (piece := inflater.decompress(chunk, _PIECE)):
                    chunk = inflater.unconsumed_tail
                    yield piece
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from error
