"""Each provider's OpenAI-compatible endpoint, and how it is told to think."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kemory.vault.interface import Json

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_CLAUDE_BUDGETS = dict(zip(LEVELS[1:], (1024, 2048, 8192, 16384, 20480, 24000), strict=True))
_CLAUDE_ANSWER_TOKENS = 8000
# Up to 4.5, Claude takes only a budget. From 4.7 on, it refuses one.
_CLAUDE_WITH_BUDGET = r"claude-3|claude-[a-z]+-4(-[0-5])?(-\d{8}|-latest)?$"


def _effort(name: str, level: str) -> Json:
    return {"reasoning_effort": level}


def _claude(name: str, level: str) -> Json:
    """This endpoint ignores `reasoning_effort`, and counts the budget within `max_tokens`."""
    if level == "none":
        return {"thinking": {"type": "disabled"}}
    if not re.match(_CLAUDE_WITH_BUDGET, name):
        effort = "low" if level == "minimal" else level
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    budget = _CLAUDE_BUDGETS[level]
    thinking = {"type": "enabled", "budget_tokens": budget}
    return {"thinking": thinking, "max_tokens": budget + _CLAUDE_ANSWER_TOKENS}


def _deepseek(name: str, level: str) -> Json:
    if level == "none":
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled"}} | _effort(name, level)


def _openrouter(name: str, level: str) -> Json:
    return {"reasoning": {"effort": level}}


class Provider(NamedTuple):
    url: str
    key_variables: tuple[str, ...]  # The first one that is set is used.
    thinking: Callable[[str, str], Json] = _effort
    has_colons_in_names: bool = False


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI_API_KEY",), _effort, True),
    "anthropic": Provider("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), _claude),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "groq": Provider("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "deepseek": Provider("https://api.deepseek.com", ("DEEPSEEK_API_KEY",), _deepseek),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), _openrouter, True
    ),
    "ollama": Provider("http://localhost:11434/v1", (), _effort, True),
}
