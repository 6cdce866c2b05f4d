"""Which families of secret a text could hold, judged by literals alone."""

from __future__ import annotations

from kemory.redaction.scanning import fold


def scan(text: str) -> list[tuple[int, int, str]]:
    from kemory.redaction import blocks, vendors

    folded = fold(text)
    return [(s, e, "key") for m in (blocks, vendors) for s, e in m.find(text, folded)]
