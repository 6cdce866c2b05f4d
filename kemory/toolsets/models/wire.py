"""One streamed request through the `openai` SDK, whose import takes most of a second."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast
from urllib.parse import urlsplit

import httpx
import openai

from kemory import errors, redaction, settings, text
from kemory.auth import http
from kemory.toolsets.models.replies import Incomplete, Message, Reply, Usage, say_usage
from kemory.vault.interface import Json

TIMEOUT_VARIABLE = "KEMORY_MODEL_TIMEOUT"
MAX_ANSWER = 1_000_000
_CONNECT_SECONDS = 10
_KEPT_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length")
_EARLY_ENDS = {
    "length": "it reached its limit of tokens",
    "content_filter": "the provider's filter stopped it",
}
_FINISHED = ("stop", "end_turn", "eos", "eos_token")


@dataclass(frozen=True)
class Target:
    label: str
    url: str
    key: str = field(repr=False)
    key_variable: str


def stream(
    target: Target, name: str, messages: list[Message], more: Json, on_text: Callable[[str], object]
) -> Reply:
    pieces: list[str] = []
    usage, ending, length = None, "", 0
    try:
        for piece, its_ending, its_usage in _events(target, name, messages, more):
            ending, usage = its_ending or ending, its_usage or usage
            if (length := length + len(piece)) > MAX_ANSWER:
                raise errors.Unavailable(f"{target.label} wrote over {MAX_ANSWER:,} characters.")
            if piece:
                pieces.append(piece)
                on_text(piece)
    except errors.KemoryError as error:
        if not pieces:
            raise
        raise Incomplete(f"The answer is incomplete. {error}") from None
    if not ending and not pieces:
        raise errors.Unavailable(f"{target.url} streamed no answer. Check the URL, or try again.")
    if ending not in _FINISHED:
        why = _EARLY_ENDS.get(ending) or f"its stream ended early {_quoted(target, ending)}".strip()
        raise Incomplete(
            f"The answer of {target.label} is incomplete: {why} ({say_usage(usage)}). Ask again."
        )
    if not (answer := "".join(pieces)).strip():
        raise errors.Unavailable(f"{target.label} gave an empty answer. Ask again.")
    return Reply(answer, usage)


def _events(
    target: Target, name: str, messages: list[Message], more: Json
) -> Iterator[tuple[str, str, Usage | None]]:
    """Each chunk's text, reason for ending and token use."""
    seconds = settings.number(TIMEOUT_VARIABLE, 300)
    hooks = {"request": [partial(_set_headers, target.key)]}
    try:
        with openai.OpenAI(
            api_key="set by the hook",
            base_url=target.url,
            http_client=cast(Any, http.client(event_hooks=hooks)),
            timeout=openai.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            max_retries=0,  # A request that timed out may still be billed.
        ) as client:
            for chunk in client.chat.completions.create(
                model=name,
                messages=cast(Any, messages),
                stream=True,
                stream_options={"include_usage": True},
                extra_body=more,
            ):
                yield _read(chunk.to_dict(warnings=False))
    except openai.APIStatusError as error:
        raise _refusal(target, error) from None
    except openai.APITimeoutError, httpx.TimeoutException:
        raise errors.Unreachable(
            f"{target.label} did not answer in time. Try again, or raise {TIMEOUT_VARIABLE} "
            f"from {seconds:g} seconds."
        ) from None
    except (openai.APIConnectionError, httpx.HTTPError) as error:
        raise errors.Unreachable(
            f"The connection to {urlsplit(target.url).netloc} for {target.label} failed "
            f"{_quoted(target, error.__cause__ or error)}. Check that it is up, and try again."
        ) from None
    except openai.APIError as error:
        raise errors.Unavailable(
            f"{target.label} failed {_quoted(target, error.message)}. Try again."
        ) from None
    except ValueError, TypeError, AttributeError, LookupError, RecursionError:
        raise errors.Unavailable(
            f"{target.url} sent something that is not a chat completion. Check the URL."
        ) from None


def _set_headers(key: str, request: httpx.Request) -> None:
    """The SDK adds headers from OPENAI_* variables, whatever the host. It never sees our key."""
    kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
    request.headers = httpx.Headers(kept | {"User-Agent": "kemory-cli"})
    if key:
        request.headers["Authorization"] = f"Bearer {key}"


def _read(chunk: Json) -> tuple[str, str, Usage | None]:
    choice = (chunk.get("choices") or [{}])[0]
    piece = text.well_formed((choice.get("delta") or {}).get("content") or "")
    ending = str(choice.get("finish_reason") or "").lower()
    counts = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage")
    if not counts:
        return piece, ending, None
    sent = int(counts.get("prompt_tokens") or 0)
    # Gemini counts thinking only in the total.
    written = max(counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - sent)
    return piece, ending, {"input_tokens": sent, "output_tokens": int(written)}


def _refusal(target: Target, error: openai.APIStatusError) -> errors.KemoryError:
    status = error.status_code
    body: Any = error.body[0] if isinstance(error.body, list) and error.body else error.body
    for part in ("error", "message"):
        body = body.get(part, body) if isinstance(body, dict) else body
    said = f"{target.label} answered HTTP {status} {_quoted(target, body or '')}".strip()
    if status == 429:
        wait = error.response.headers.get("retry-after", "")
        when = f"in {text.duration(int(wait))}" if wait.isdecimal() and len(wait) < 9 else "later"
        return errors.RateLimited(f"{said}. Try again {when}, or check your quota.")
    if status in (401, 403):
        return errors.Forbidden(f"{said}. Check the key in {target.key_variable}.")
    if status == 404:
        return errors.NotFound(f"{said}. Check the model's name, and the URL {target.url}.")
    if status >= 500:
        return errors.Unavailable(f"{said}. Try again later.")
    if status < 400:
        return errors.KemoryError(f"{said}. Redirects are not followed: give the final URL.")
    return errors.KemoryError(f"{said}. Check the model's name and its level of thinking.")


def _quoted(target: Target, said: object) -> str:
    """A server's own words, in which some repeat the key."""
    words = str(said).replace(target.key, redaction.MARK) if target.key else str(said)
    line = text.one_line(redaction.redact(text.well_formed(words[:5000])), 300).rstrip(".")
    return f"({line})" if line else ""
