"""`hook failure`: hand the agent the known fix for a command's error. It stores nothing."""

from kemory import settings, text
from kemory.hook import dialects
from kemory.hook.prompts import child
from kemory.toolsets import catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event
    from kemory.vault.interface import Json, Memory

MAX_FIXES = 2
_WIDTHS = {"error": 200, "root_cause": 300, "fix": 650}  # Within 10,000 bytes in any script.
_SHELL_TOOLS = ("bash", "powershell", "run_shell_command")
_SEARCHED = 50_000  # Characters at each end of an output: the agent is waiting.
_STATUS_ROOM = 500  # Clients put the exit status this near the end.


def failure(event: Event) -> str | None:
    if event.field("tool_name", "toolName").lower() not in _SHELL_TOOLS:
        return None
    if not (output := _failed_output(event.payload)) or "journal" not in catalog.enabled():
        return None
    from kemory.hook.destination import Destination
    from kemory.toolsets.journal import fixes

    if len(output) > 2 * _SEARCHED:
        output = f"{output[:_SEARCHED]}\n{output[-_SEARCHED:]}"
    destination = Destination(event.environment)
    try:
        known = fixes.occurring_in(destination.entries(event.project), output, ["resolved"])
    finally:
        destination.close()
    settings.debug(f"{text.count(len(known), 'known failure')} in the output")
    return dialects.give_context(_advice(known[:MAX_FIXES], event), event) if known else None


def _failed_output(payload: Json) -> str:
    """What the command printed, unless the client says that it succeeded."""
    if isinstance(error := payload.get("error"), str):  # Claude Code, and our OpenCode plugin.
        return "" if payload.get("is_interrupt") else error
    if isinstance(response := payload.get("tool_response"), str):
        return response  # Codex gives no exit status, so the error's text alone must tell.
    if isinstance(report := child(payload, "tool_response").get("llmContent"), str):  # Gemini CLI
        return _before_status(report, "\nExit Code: ").replace("Output: ", "", 1)
    if isinstance(report := child(payload, "toolResult").get("textResultForLlm"), str):  # Copilot
        return _before_status(report, " with exit code ").rpartition("<")[0]
    return ""


def _before_status(report: str, marker: str) -> str:
    at = report.rfind(marker, -_STATUS_ROOM)
    return "" if at < 0 or report.startswith("0", at + len(marker)) else report[:at]


def _advice(known: list[Memory], event: Event) -> str:
    from kemory.toolsets import notes, staleness
    from kemory.toolsets.journal import book

    checker = staleness.Checker(event.project, staleness.HOOK_BYTES)
    lines = [notes.CAUTION, "That output has an error which was solved here before:"]
    for entry in known:
        lines.append(f"- [{book.label(checker.mark(entry))}]")
        for name, width in _WIDTHS.items():
            if value := book.field(entry, name):
                label = name.replace("_", " ").capitalize()
                lines.append(f"  {label}: {text.one_line(value, width)}")
    return notes.wrap(lines)
