"""What a model gives back."""

from typing import NamedTuple, TypedDict

from kemory.errors import Unavailable


class Message(TypedDict):
    role: str  # user or assistant
    content: str


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int


class Reply(NamedTuple):
    """A whole answer, as the model wrote it: pass it through `text.printable` to show it."""

    text: str
    usage: Usage | None  # Not every server reports it.


class Incomplete(Unavailable):
    """The model began an answer and did not finish it."""

    code = "incomplete"


def say_usage(usage: Usage | None) -> str:
    if not usage:
        return "token use not reported"
    return f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"


def total(usages: list[Usage | None]) -> Usage | None:
    """Of those that were reported."""
    if not (known := [usage for usage in usages if usage]):
        return None
    return {
        "input_tokens": sum(usage["input_tokens"] for usage in known),
        "output_tokens": sum(usage["output_tokens"] for usage in known),
    }
