"""Telling a person, or their CI, from an agent's shell. It stops a mistake, not a disguise."""

import os

from kemory.cli import output
from kemory.errors import Forbidden

# These clients can run an agent's command on a pseudo-terminal.
_ALWAYS = (
    *("CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_CLI", "QWEN_CODE"),
    *("CURSOR_AGENT", "ANTIGRAVITY_AGENT"),
)
# Claude Code and OpenCode give an agent no terminal, and their variables also reach the terminals
# that they or an editor open for the user. AI_AGENT is a convention that several clients follow.
_WITHOUT_A_TERMINAL = ("CLAUDECODE", "OPENCODE", "AI_AGENT")


def agents_mark() -> str | None:
    """The variable that shows this to be an agent's shell."""
    names = _ALWAYS if output.is_interactive() else _ALWAYS + _WITHOUT_A_TERMINAL
    return next((name for name in names if os.environ.get(name)), None)


def refuse_an_agent(command: str) -> None:
    if agents_mark():
        raise Forbidden(
            "Only a person or their CI may do this, and this is an agent's shell. "
            f"Ask the user to run `kemory {command}` in their own terminal."
        )
