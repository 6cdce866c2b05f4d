"""The text that a session starts with."""

import os
from itertools import accumulate, pairwise, zip_longest

from kemory import settings, text
from kemory.errors import Unreachable
from kemory.toolsets import catalog, notes, staleness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from kemory.project import Project
    from kemory.vault.interface import Briefing, Memory, Vault

DEFAULT_CHARACTERS = 4000
MIN_CHARACTERS = 500
MAX_BYTES = 9500  # Codex and Claude Code cut what is longer than 10,000.
NOTE_SHARE = 10  # No note takes more than a tenth of the brief, unless it is pinned.
PINNED_SHARE = 0.6  # Of the brief, while that leaves each pinned note MIN_WIDTH.
MIN_WIDTH = 60
_FRAME = 400  # About what the wrapper, the headings and the advice take.

ADVICE = "Search with kemory_recall_memory; save what will matter later with kemory_store_memory."
AFTER_COMPACTION = "The context was just compacted: store what this session has learnt."
TELL_THE_USER = "Tell the user first:"
MORE = "More is stored than fits here."
MORE_PINNED = "More is pinned than fits here."


class Section:
    """A toolset's lines at the top of the brief, the most important first, each shown as given.

    They take at most `share` of the brief, and are cut at the first that does not fit.
    """

    def __init__(self, heading: str, lines: list[str], share: float) -> None:
        self.heading = heading
        self.lines = lines
        self.share = share


class Note:
    def __init__(self, section: str, memory: Memory, content: str, order: int, width: int) -> None:
        self.section = section
        self.order = order  # Its place within the section as shown.
        self.is_pinned = bool(memory.get("pinned")) and section != "sessions"
        is_summary = memory.get("is_summary", False)  # It stands for a whole namespace.
        self.memory = memory | {"content": text.one_line(content, width * (2 if is_summary else 1))}
        who = memory["source_agent_id"] if section == "sessions" else ""
        who = text.one_line(memory["namespace"] if is_summary else who, 100)
        self._label = [notes.day(memory), who]

    @property
    def line(self) -> str:
        label = ", ".join(filter(None, [*self._label, notes.staleness(self.memory)]))
        return f"- [{label}] {self.memory['content']}"


def is_on() -> bool:
    return settings.switch("KEMORY_CONTEXT", True)


def namespaces() -> list[str]:
    """The namespaces that the user limits the brief to, if any."""
    listed = os.environ.get("KEMORY_CONTEXT_NAMESPACES", "").split(",")
    return [name.strip() for name in listed if name.strip()]


def of_vault(vault: Vault) -> tuple[str, list[Memory]]:
    known = vault.briefing(namespaces())
    try:
        leading = catalog.sections(lambda: vault.entries, vault.project)
    except Unreachable:  # The notes are an offline copy, and the brief says so.
        leading = []
    return compose(known, vault.project, leading=leading)


def compose(
    briefing: Briefing,
    project: Project,
    *,
    compacted: bool = False,
    leading: Sequence[Section] = (),
) -> tuple[str, list[Memory]]:
    """The brief, and the memories in it, as shortened."""
    asked = int(settings.number("KEMORY_CONTEXT_MAX_CHARS", 0))
    budget = max(MIN_CHARACTERS, asked or DEFAULT_CHARACTERS)
    name = text.one_line(project.name, 40)
    headings = {
        "personal": "About the user:",
        "project": f"About this project ({name}):" if name else "About this project:",
        "sessions": "What the user asked in the last sessions here, oldest first:",
    }
    candidates = _by_priority(briefing, budget)
    closing = [ADVICE, AFTER_COMPACTION] if compacted else [ADVICE]
    if "age_seconds" in briefing:
        closing.insert(0, f"Offline copy, {text.duration(briefing['age_seconds'])} old.")

    frame = notes.wrap([notes.CAUTION, MORE, *closing])
    checker = staleness.Checker(project, staleness.HOOK_BYTES)
    characters_left, bytes_left = budget - len(frame), MAX_BYTES - len(frame.encode())
    first: list[str] = []
    for one in leading:
        share = min(int(budget * one.share), characters_left)
        for line in _fitted(one, share, min(int(MAX_BYTES * one.share), bytes_left)):
            first.append(line)
            characters_left -= len(line) + 1
            bytes_left -= len(line.encode()) + 1
    chosen: list[Note] = []
    opened: set[str] = set()
    for note in candidates:
        heading = "" if note.section in opened else headings[note.section] + "\n"
        # Pinned notes may outgrow the default size, but not one that the user has set.
        room = MAX_BYTES if note.is_pinned and not asked else characters_left
        if len(note.memory["content"]) < room:
            note.memory = checker.mark(note.memory)
        addition = f"{heading}{note.line}\n"
        if len(addition) <= room and len(addition.encode()) <= bytes_left:
            characters_left -= len(addition)
            bytes_left -= len(addition.encode())
            chosen.append(note)
            opened.add(note.section)

    is_empty = not (candidates or first)
    lines = ["The user's memory has nothing for this folder yet." if is_empty else notes.CAUTION]
    lines += first
    for section, heading in headings.items():
        if section in opened:
            members = sorted((n for n in chosen if n.section == section), key=lambda n: n.order)
            lines += [heading, *(note.line for note in members)]
    if len(chosen) < len(candidates):
        has_every_pin = sum(n.is_pinned for n in chosen) == sum(n.is_pinned for n in candidates)
        lines.append(MORE if has_every_pin else MORE_PINNED)
    return notes.wrap([*lines, *closing]), [note.memory for note in chosen]


def _fitted(section: Section, characters: int, size: int) -> list[str]:
    """Its heading and as many lines as fit, saying how many were left out."""

    def fits(lines: list[str]) -> bool:
        whole = "".join(f"{line}\n" for line in lines)
        return len(whole) <= characters and len(whole.encode()) <= size

    heading, *lines = map(notes.defuse, [section.heading, *section.lines])
    shown: list[str] = []
    for count in range(len(lines) + 1 if lines else 0):
        more = [f"({len(lines) - count} more do not fit here.)"] if count < len(lines) else []
        if fits(attempt := [heading, *lines[:count], *more]):
            shown = attempt
        elif not fits([heading, *lines[:count]]):
            break
    return shown


def _by_priority(briefing: Briefing, budget: int) -> list[Note]:
    """Pinned notes, then one from each section in turn, so that none crowds out another."""
    width = max(MIN_WIDTH, budget // NOTE_SHARE)
    pins = [m["content"] for m in (*briefing["personal"], *briefing["project"]) if m.get("pinned")]
    pin_width = _pin_width(pins, budget)
    personal, project = (
        [
            Note(section, each, each["content"], n, pin_width if each.get("pinned") else width)
            for n, each in enumerate(memories)
        ]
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
    return sorted(in_turn, key=lambda note: not note.is_pinned)


def _pin_width(pins: list[str], budget: int) -> int:
    """Short pinned notes stay whole, and long ones share what those leave."""
    bytes_each = 1 if all(pin.isascii() for pin in pins) else 4
    left = int(min(budget * PINNED_SHARE, MAX_BYTES * 0.9 / bytes_each, budget - _FRAME))
    left -= len(pins) * len("- [2000-01-01] \n")
    for done, length in enumerate(sorted(map(len, pins))):
        if length > (share := left // (len(pins) - done)):
            return max(MIN_WIDTH, share)
        left -= length
    return budget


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
