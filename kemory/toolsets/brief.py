"""The text that a session starts with."""

from __future__ import annotations

import os
from itertools import accumulate, pairwise, zip_longest

from kemory import settings, text
from kemory.toolsets import notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.interface import Briefing, Memory

DEFAULT_CHARACTERS = 4000
MIN_CHARACTERS = 500
MAX_BYTES = 9500  # Codex and Claude Code cut what is longer than 10,000.
NOTE_SHARE = 10  # No note takes more than a tenth of the brief.

ADVICE = "Search with kemory_recall_memory; save what will matter later with kemory_store_memory."
AFTER_COMPACTION = "The context was just compacted: store what this session has learnt."
MORE = "More is stored than fits here."


class Note:
    def __init__(self, section: str, memory: Memory, content: str, order: int, width: int) -> None:
        self.section = section
        self.order = order  # Its place within the section as shown.
        is_summary = memory.get("is_summary", False)  # It stands for a whole namespace.
        self.memory = memory | {"content": text.one_line(content, width * (2 if is_summary else 1))}
        who = memory["source_agent_id"] if section == "sessions" else ""
        who = text.one_line(memory["namespace"] if is_summary else who, 100)
        label = ", ".join(filter(None, [notes.day(memory), who]))
        self.line = f"- [{label}] {self.memory['content']}"


def namespaces() -> list[str]:
    """The namespaces that the user limits the brief to, if any."""
    listed = os.environ.get("KEMORY_CONTEXT_NAMESPACES", "").split(",")
    return [name.strip() for name in listed if name.strip()]


def compose(
    briefing: Briefing, project_name: str, *, compacted: bool = False
) -> tuple[str, list[Memory]]:
    """The brief, and the memories in it, as shortened."""
    budget = max(
        MIN_CHARACTERS, int(settings.number("KEMORY_CONTEXT_MAX_CHARS", DEFAULT_CHARACTERS))
    )
    name = text.one_line(project_name, 40)
    headings = {
        "personal": "About the user:",
        "project": f"About this project ({name}):" if name else "About this project:",
        "sessions": "What the user asked in the last sessions here, oldest first:",
    }
    candidates = _by_priority(briefing, width=max(60, budget // NOTE_SHARE))
    closing = [ADVICE, AFTER_COMPACTION] if compacted else [ADVICE]
    if "age_seconds" in briefing:
        closing.insert(0, f"Offline copy, {text.duration(briefing['age_seconds'])} old.")

    frame = notes.wrap([notes.CAUTION, MORE, *closing])
    characters_left, bytes_left = budget - len(frame), MAX_BYTES - len(frame.encode())
    chosen: list[Note] = []
    opened: set[str] = set()
    for note in candidates:
        heading = "" if note.section in opened else headings[note.section] + "\n"
        addition = f"{heading}{note.line}\n"
        if len(addition) <= characters_left and len(addition.encode()) <= bytes_left:
            characters_left -= len(addition)
            bytes_left -= len(addition.encode())
            chosen.append(note)
            opened.add(note.section)

    lines = [notes.CAUTION if candidates else "The user's memory has nothing for this folder yet."]
    for section, heading in headings.items():
        if section in opened:
            members = sorted((n for n in chosen if n.section == section), key=lambda n: n.order)
            lines += [heading, *(note.line for note in members)]
    if len(chosen) < len(candidates):
        lines.append(MORE)
    return notes.wrap([*lines, *closing]), [note.memory for note in chosen]


def _by_priority(briefing: Briefing, width: int) -> list[Note]:
    """Pinned notes, then one from each section in turn, so that none crowds out another."""
    personal, project = (
        [Note(section, memory, memory["content"], n, width) for n, memory in enumerate(memories)]
        for section, memories in (
            ("personal", briefing["personal"]),
            ("project", briefing["project"]),
        )
    )
    sessions: dict[str, list[Note]] = {}
    age = 0
    for memory in briefing["sessions"]:
        for prompt in reversed(_prompts(memory)):
            age += 1
            note = Note("sessions", memory, prompt, -age, width)
            sessions.setdefault(memory.get("session_id", ""), []).append(note)
    in_turn = _in_turn(personal, project, _in_turn(*sessions.values()))
    return sorted(in_turn, key=lambda note: not note.memory.get("pinned"))


def _prompts(memory: Memory) -> list[str]:
    """A captured memory's prompts, or all of it as one if it has been edited since."""
    content, lengths = memory["content"], memory["metadata"].get("lengths")
    fits = isinstance(lengths, list) and all(type(length) is int for length in lengths)
    if not fits or sum(lengths) + len(lengths) - 1 != len(content):
        lengths = [len(content)]
    ends = accumulate(length + 1 for length in lengths)
    return [content[start:end].removeprefix("- ") for start, end in pairwise([0, *ends])]


def _in_turn(*queues: list[Note]) -> list[Note]:
    return [note for round_ in zip_longest(*queues) for note in round_ if note]
