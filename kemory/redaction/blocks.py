"""Private keys that span lines: PEM, PGP, SSH2 and PuTTY."""

import re

from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import ALNUM, occurrences, skip, skip_all, skip_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_BASE64 = ALNUM + "+/="
_LABELS = ("private key", "secret key block", "static key v1")
_ARMOUR_HEADERS = ("Proc-Type:", "DEK-Info:", "Version:", "Comment:")
# What may lie between two lines of a key: real or escaped breaks, quotes, comments, numbering.
_GAP = r"(?:\d{1,5}[:\t |→]|\\+[nr]|[\s\"'`,>#*\\-]|\+\s|//\s)*+"


def find(text: str, folded: str) -> Spans:
    done = 0
    for at, label in occurrences(folded, (*_LABELS, "private-lines:")):
        if at < done:
            continue
        before, after = folded[max(0, at - 24) : at], at + len(label)
        if label == "private-lines:":
            start, done = _body(text, skip(text, after, " 0123456789"))
            yield start, done
        elif "-begin " in before or "- begin " in before:
            start, done = _body(text, after + 6 * folded.startswith(" block", after))
            yield start, done
        elif "-end " in before:
            yield _tail(text, skip_back(text, at - len(before) + before.rfind("-end "), "-"), done)
            done = after


def _body(text: str, at: int) -> tuple[int, int]:
    """The lines of base64 from `at`, whether or not an END line follows."""
    gap = re.compile(_GAP)
    start = end = at
    headers = 0
    while match := gap.match(text, at):
        at = match.end()
        if headers < len(_ARMOUR_HEADERS) and text.startswith(_ARMOUR_HEADERS, at):
            headers += 1
            at += len(text[at : at + 120].split("\n")[0].split("\\n")[0])
            continue
        stop = skip_all(text, at, _BASE64)
        line = text[at:stop]
        is_last = end > start and (
            line.strip("=") != line
            or text[stop : stop + 24].lstrip("\\nr\r\n\t \"'+,>#")[:2] == "--"
        )
        is_data = len(line) >= 40 or (len(line) >= 8 and looks_random(line))
        if line in ("", "END") or not (is_last or is_data):
            break
        start = start if end > start else at
        at = end = stop
    return start, end


def _tail(text: str, end: int, floor: int) -> tuple[int, int]:
    """The lines of base64 above an END line whose BEGIN was not pasted."""
    start = end = floor + len(text[floor:end].rstrip())
    for number, line in enumerate(reversed(text[floor:end].splitlines(keepends=True))):
        data = line.strip().replace("\\n", "")
        if data.strip(_BASE64) or " " in data or (number and len(data) < 40):
            break
        start -= len(line)
    return (start, end) if end - start >= 24 else (end, end)
