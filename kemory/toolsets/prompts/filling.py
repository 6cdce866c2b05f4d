"""The answer to `prompts/get`: a prompt, its topic, and what the vault knows about that."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from kemory import text
from kemory.errors import KemoryError, UsageError
from kemory.toolsets import memory
from kemory.toolsets.prompts.library import ARGUMENT, Prompt
from kemory.vault.interface import Json, Vault

MAX_TOPIC = 100_000
PLACEHOLDER = "$ARGUMENTS"
_NO_TOPIC = "what we are working on in this conversation"
_MEMORIES = 8
_WIDTH = 1000

Opener = Callable[[], AbstractContextManager[Vault]]


def fill(prompt: Prompt, arguments: object, opened: Opener) -> Json:
    topic = _topic(arguments)
    if PLACEHOLDER in prompt.body:
        request = prompt.body.replace(PLACEHOLDER, topic or _NO_TOPIC)
    else:
        request = f"{prompt.body}\n\n{topic}".rstrip()
    try:
        with opened() as vault:
            known = _recalled(vault, [topic, prompt.recall])
    except (KemoryError, OSError) as error:  # The prompt is of use without its notes.
        known = f"kemory could not read the user's memory: {error}"
    content = {"type": "text", "text": f"{request}\n\n{known}"}
    return {"description": prompt.description, "messages": [{"role": "user", "content": content}]}


def _topic(arguments: object) -> str:
    if not isinstance(arguments, dict) or arguments.keys() - {ARGUMENT}:
        raise UsageError(f"This prompt takes one argument: {ARGUMENT}.")
    topic = arguments.get(ARGUMENT) or ""
    if not isinstance(topic, str) or len(topic) > MAX_TOPIC:
        raise UsageError(f"The {ARGUMENT} must be text of up to {MAX_TOPIC:,} characters.")
    return text.well_formed(topic).strip()


def _recalled(vault: Vault, subjects: list[str]) -> str:
    """Each subject is searched alone, so that standing words do not drown out the topic."""
    from kemory import redaction
    from kemory.toolsets import notes

    found: Json = {}
    for subject in subjects:
        query = redaction.redact(redaction.strip_private(subject))[: memory.MAX_QUERY]
        if query.strip():
            page = memory.recall(vault, query=query, limit=_MEMORIES)
            found |= {one["memory_id"]: one for one in page["items"]}
    if not found:
        return str(memory.get_context(vault)["context"])
    best = list(found.values())[:_MEMORIES]
    return f"{notes.looseness(best)}\n{notes.in_full(best, _WIDTH)}".lstrip()
