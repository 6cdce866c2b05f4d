"""Reading server-sent events."""

import io
from collections.abc import Iterable, Iterator


def event_data(chunks: Iterable[str]) -> Iterator[str]:
    """The data of each event. An event without any, such as a keep-alive, gives ""."""
    data: list[str] = []
    for line in _lines(chunks):
        field, _, value = line.removeprefix("\ufeff").partition(":")
        if not line:
            yield "\n".join(data)
            data = []
        elif field == "data":
            data.append(value.removeprefix(" "))


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    # Not httpx's `iter_lines`, which also splits at U+2028 and the like, inside JSON strings.
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    begun: list[str] = []
    for chunk in chunks:
        *ends, rest = newlines.decode(chunk).split("\n")
        for end in ends:
            yield "".join([*begun, end])
            begun = []
        begun.append(rest)
    # Some servers end the stream without the blank line. A cut-off event will not parse.
    yield from ("".join(begun), "")
