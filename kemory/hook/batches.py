"""Turning prompts into memories: redacted first, then cut to size."""

import os

from kemory import clock, settings, text
from kemory.errors import KemoryError
from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.prompts import Prompt
    from kemory.vault.interface import Draft, Json

MAX_PROMPTS = 12
MAX_CHARACTERS = 8000
MAX_PROMPT = 1_000_000  # A longer one could outlast the deadline, and block all that follow.


def max_prompts() -> int:
    return max(1, int(settings.number("KEMORY_CAPTURE_MAX_TURNS", MAX_PROMPTS)))


def redacted(found: list[Prompt]) -> list[Prompt]:
    if not found:
        return []
    from kemory import redaction

    for prompt in found:
        public = redaction.strip_private(text.well_formed(prompt.text))
        # Redact well past the cut, so that a secret which straddles it is seen whole.
        prompt.text = redaction.redact(public[: MAX_PROMPT + MAX_CHARACTERS], wary=True)
        prompt.text = prompt.text.strip()
        if len(public) > MAX_PROMPT + MAX_CHARACTERS:
            prompt.text = f"{prompt.text[:-MAX_CHARACTERS]}\n[The rest was too long to keep.]"
    return [prompt for prompt in found if prompt.text]


def drafts(fresh: list[Prompt], session_id: str, metadata: Json, reserve: int) -> list[Draft]:
    """One draft for each batch, which leaves `reserve` characters free."""
    return [
        {
            "content": "\n".join(lines),
            "namespace": os.environ.get("KEMORY_CAPTURE_NAMESPACE") or records.SESSIONS_NAMESPACE,
            "namespace_tag": "session-capture",
            "visibility": os.environ.get("KEMORY_CAPTURE_VISIBILITY") or "user-private",
            "content_type": "text",
            "session_id": session_id,
            "occurred_at": _stamp(at),
            "metadata": metadata
            | {"capture": "auto", "turns": len(lines), "lengths": list(map(len, lines))},
        }
        for lines, at in _batches(fresh, MAX_CHARACTERS - reserve)
    ]


def _batches(fresh: list[Prompt], size: int) -> list[tuple[list[str], str]]:
    """The lines of each memory, with the time of its last prompt."""
    batches: list[tuple[list[str], str]] = []
    for prompt in fresh:
        for piece in _pieces(prompt.text, size - len("- ")):
            lines = [*batches[-1][0], f"- {piece}"] if batches else []
            if 0 < len(lines) <= max_prompts() and len("\n".join(lines)) <= size:
                batches[-1] = (lines, prompt.at)
            else:
                batches.append(([f"- {piece}"], prompt.at))
    return batches


def _pieces(prompt: str, size: int) -> list[str]:
    """A long prompt in parts, cut between lines or words where it has any."""
    pieces, start = [], 0
    while len(prompt) - start > size:
        middle, end = start + size // 2, start + size
        cut = prompt.rfind("\n", middle, end) + 1 or prompt.rfind(" ", middle, end) + 1 or end
        pieces.append(prompt[start:cut])
        start = cut
    return [*pieces, prompt[start:]]


def _stamp(logged: str) -> str:
    try:
        return clock.parse(logged)
    except KemoryError:
        return clock.now()
