"""The journal's tools, and what a model is told in reply."""

from kemory import text
from kemory.toolsets import notes
from kemory.toolsets.journal import book, reading, recording
from kemory.toolsets.tool import Tool, Toolset
from kemory.vault.interface import Json, Memory

_FACTS = ("memory_id", "kind", "state", "depth", "stale_files", "content", "why")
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


def _receipt(entry: Memory) -> Json:
    return {name: entry[name] for name in ("memory_id", "kind", "state")}


def _essentials(found: Json) -> Json:
    items = [
        {name: entry[name] for name in _FACTS if name in entry} | {"date": notes.day(entry)}
        for entry in found["items"]
    ]
    return found | {"items": items}


toolset.tools += [
    Tool("kemory_record_decision", "writes", recording.decide, say_recorded, shorten=_receipt),
    Tool(
        "kemory_record_failure", "writes", recording.record_failure, say_recorded, shorten=_receipt
    ),
    Tool("kemory_record_note", "writes", recording.note, say_recorded, shorten=_receipt),
    Tool("kemory_set_goal", "writes", recording.set_goal, say_recorded, shorten=_receipt),
    Tool("kemory_write_handoff", "writes", recording.hand_off, say_recorded, shorten=_receipt),
    Tool("kemory_read_journal", "reads", reading.read, _say_found, shorten=_essentials),
]
