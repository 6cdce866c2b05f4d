"""Finding secrets in text and withholding them.

This runs in every capture hook, so a family's module is loaded, and its patterns compiled, only
when the text holds one of its telltale literals. Every family takes linear time.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARK = "[REDACTED]"
_MAX_PASSES = 8
_LONGEST_PATH = 200
_TELLING = {"key-block": 3, "vendor": 2, "web": 1}  # Which family names a merged span.


def redact(text: str, *, keep_lines: bool = False, wary: bool = False) -> str:
    """Replace each secret with `MARK` and keep everything else as it is.

    `wary` is for text that nobody chose to store: what only looks like a key goes too.
    """
    # Removing one secret can change how its neighbour reads, so look again until nothing is left.
    for _ in range(_MAX_PASSES):
        spans = find_secrets(text, wary=wary)
        if not spans:
            return text
        kept, at = [], 0
        for start, end, _family in spans:
            kept += [text[at:start], MARK, "\n" * text.count("\n", start, end) * keep_lines]
            at = end
        text = "".join([*kept, text[at:]])
    # Only text built to peel like an onion gets here.
    return MARK + "\n" * text.count("\n") * keep_lines


def find_secrets(text: str, *, wary: bool = False) -> list[tuple[int, int, str]]:
    """The (start, end, family) of each secret, in order, with overlapping ones merged."""
    from kemory.redaction.families import scan

    merged: list[tuple[int, int, str]] = []
    for start, end, family in sorted(scan(text, wary)):
        if not text[start:end].replace(MARK, "").strip():
            continue
        if merged and start <= merged[-1][1]:
            family = max(merged[-1][2], family, key=lambda name: _TELLING.get(name, 0))
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), family)
        else:
            merged.append((start, end, family))
    return merged


def strip_private(text: str) -> str:
    """Drop `<private>…</private>`. Tags may nest, and an unclosed one hides the rest."""
    if "<" not in text or "<private" not in text.lower():
        return text
    import re

    kept, at, depth = [], 0, 0
    is_ever_closed = "</private" in text.lower()
    for tag in re.finditer(r"(?ai)<(/?)private(?:\s[^<>]*>?|>)", text):
        if tag[0][len("<private") :].strip("> \t\r\n") and "=" not in tag[0] and not is_ever_closed:
            continue  # A placeholder such as <private key>.
        if not tag[1]:
            if not depth:
                kept.append(text[at : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            at = tag.end()
    return "".join(kept) + ("" if depth else text[at:])


def redact_data(value: Any) -> Any:
    """A copy of JSON-like data, its strings redacted and values under secret names withheld."""
    return _redact_under("", value)


def _redact_under(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        # In {"name": "DB_PASSWORD", "value": …} the name speaks for its sibling.
        label = str(value.get("name", value.get("key", "")))
        return {
            redact(name) if isinstance(name, str) else name: _redact_under(
                f"{key}.{label if name == 'value' else name}".strip(".")[-_LONGEST_PATH:], item
            )
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_redact_under(key, item) for item in value]
    if key and isinstance(value, str | int) and not isinstance(value, bool):
        from kemory.redaction.values import is_withheld

        if is_withheld(key, str(value)):
            return MARK
    return redact(value) if isinstance(value, str) else value
