"""The marks in `.captured/`, by which kemory 0.19 and its plugins avoid storing a prompt twice.

A mark counts turns by their filter, not ours. We add `read_to`, which they drop when they save,
so a mark without it was last moved by one of them.
"""

from kemory import files, paths, quick_json
from kemory.hook.prompts import child, typed_text
from kemory.hook.sessions import shared_mark_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.transcript import Transcript
    from kemory.vault.interface import Json


class SharedMark:
    def __init__(self, session_id: str, transcript: Transcript) -> None:
        self._path = shared_mark_path(session_id)
        self._transcript = transcript
        try:
            with open(self._path, encoding="utf-8") as file:
                mark = quick_json.loads(file.read())
            self._turns, self._digest = int(mark["captured_turns"]), mark.get("digest", "")
            self._read_to = int(mark.get("read_to", 0))
        except OSError, ValueError, TypeError, KeyError:
            self._turns, self._digest, self._read_to = 0, "", 0

    def stored_by_others_up_to(self) -> int:
        """The offset in the transcript before which another program has stored the prompts."""
        if self._read_to or not self._turns:
            return 0
        turns, offset, seen = 0, 0, set[str]()
        for row, end in self._transcript.rows(0):
            if _is_turn(row, seen):
                if turns == self._turns:
                    break
                turns, offset = turns + 1, end
            elif turns == self._turns and row.get("type") == "event_msg":
                return end  # Codex logs the turn again, in the row that we go by.
        return offset

    def advance(self, end: int) -> None:
        if end == self._read_to:
            return
        start, turns = (self._read_to, self._turns) if 0 < self._read_to < end else (0, 0)
        seen: set[str] = set()
        turns += sum(_is_turn(row, seen) for row, _ in self._transcript.rows(start, end))
        if turns >= self._turns or self._read_to:
            mark = {"digest": self._digest, "captured_turns": turns, "read_to": end}
            paths.private_folder(paths.SHARED_MARKS)
            files.write_atomic(self._path, quick_json.dumps(mark).encode(), disposable=True)


def _is_turn(row: Json, seen_ids: set[str]) -> bool:
    kind, message, payload = row.get("type"), child(row, "message"), child(row, "payload")
    if kind == "response_item" and payload.get("role") == "user":
        parts = _texts(payload.get("content"))
        texts = [part for part in parts if not part.startswith(("<", "# AGENTS.md"))]
    elif kind == "user.message":
        texts = _texts(child(row, "data").get("content"))
    elif "user" in (kind, row.get("role")) or (kind, message.get("role")) == ("message", "user"):
        texts = _texts((message or row).get("content"))
        if not message and "id" in row:  # Gemini repeats a row when it changes.
            typed = typed_text(row.get("displayContent") or row.get("content"))
            texts = [] if str(row["id"]) in seen_ids else [typed]
            seen_ids.add(str(row["id"]))
    else:
        return False
    text = "\n".join(texts).strip()
    if kind is None and "<user_query>" in text:  # Cursor
        text = text.partition("<user_query>")[2].partition("</user_query>")[0].strip()
    return bool(text) and not text.startswith(("<", "Caveat:"))


def _texts(content: object) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text.strip() for text in texts if isinstance(text, str)]
