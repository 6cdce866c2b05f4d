"""The journal's tools, and what a model is told in reply."""

from kemory import text
from kemory.toolsets import notes
from kemory.toolsets.journal import book, reading, recording
from kemory.toolsets.tool import Toolset
from kemory.vault.interface import Json, Memory

_WIDTH = 2000  # Of each entry in a list, after the first.

toolset = Toolset(
    "journal",
    "Keep the project's journal as you work: the current goal, design decisions, each error that "
    "took effort to fix, and a handoff before you stop.",
)


def say_recorded(entry: Memory) -> str:
    state = f" ({entry['state']})" if entry.get("state") else ""
    verb = "Recorded" if entry["version"] == 1 else "Updated"
    return f"{verb} {entry['kind']} {book.short_id(entry)}{state}."


def say_calibration(figures: Json) -> str:
    if not figures["decisions"]:
        return "No decision has both a confidence and an outcome yet."
    return (
        f"Calibration over {text.count(figures['decisions'], 'decision')}: "
        f"{figures['confidence']:.0%} confident, {figures['right']:.0%} right, "
        f"Brier score {figures['brier']:.2f} (0 is best)."
    )


def _say_found(found: Json) -> str:
    if not found["items"]:
        return "The journal has nothing on that."
    lines = [notes.CAUTION]
    for entry in found["items"]:
        indent = "  " * min(entry.get("depth", 0), 10)
        content = text.printable(entry["content"]).replace("\n", f"\n{indent}  ")
        if len(content) > _WIDTH and len(lines) > 1:
            content = text.one_line(content, _WIDTH)
        why = f"; {text.one_line(entry['why'], 200)}" if "why" in entry else ""
        lines.append(f"{indent}- [{book.label(entry)}{why}] {content}")
    if (more := found["total"] - len(found["items"])) > 0:
        lines.append(f"{more} more: raise the limit.")
    if "calibration" in found:
        lines.append(say_calibration(found["calibration"]))
    return notes.wrap(lines)


toolset.tool("kemory_record_decision", "writes", say_recorded)(recording.decide)
toolset.tool("kemory_record_failure", "writes", say_recorded)(recording.record_failure)
toolset.tool("kemory_record_note", "writes", say_recorded)(recording.note)
toolset.tool("kemory_set_goal", "writes", say_recorded)(recording.set_goal)
toolset.tool("kemory_write_handoff", "writes", say_recorded)(recording.hand_off)
toolset.tool("kemory_read_journal", "reads", _say_found)(reading.read)
