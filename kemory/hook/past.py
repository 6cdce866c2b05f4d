"""The prompts in a client's old transcripts, kept just as the hooks would have kept them."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from pathlib import Path

from kemory import clock, project, text
from kemory.auth import own_servers
from kemory.auth.environments import EMBEDDED, Environment
from kemory.connect import locations
from kemory.errors import KemoryError
from kemory.hook import batches, prompts
from kemory.hook.destination import Destination
from kemory.hook.prompts import Prompt, child
from kemory.hook.sessions import Session
from kemory.hook.shared_marks import SharedMark
from kemory.hook.transcript import MAX_ROW_BYTES, Transcript, parse_row
from kemory.vault import open_vault, records
from kemory.vault.interface import Json, Progress

# For each client: its name in hooks, its folder, and its transcripts there.
CLIENTS = {
    "claude-code": ("claude-code", "${CLAUDE_CONFIG_DIR:-~/.claude}/projects", "*/*.jsonl"),
    "codex": ("codex", "${CODEX_HOME:-~/.codex}", "*sessions/**/rollout-*.jsonl"),
    "gemini-cli": ("gemini-cli", "${GEMINI_CLI_HOME:-~}/.gemini/tmp", "*/chats/session-*.jsonl"),
    "copilot-cli": ("copilot", "${COPILOT_HOME:-~/.copilot}/session-state", "*/events.jsonl"),
}
_HEADER_ROWS = 20
_OPENING = 200  # Characters by which a prompt is known.
_CIRCUMSTANCES = {"capture_kind": "import", "end_reason": "unknown"}


@dataclass
class PastSession:
    session: Session
    prompts: list[Prompt]
    end: int
    fingerprint: int
    stored_by_others: int


@dataclass
class Found:
    """What has not been captured yet, oldest session first."""

    sessions: list[PastSession] = field(default_factory=list)
    prompts: int = 0
    capture_off: int = 0
    unread: list[str] = field(default_factory=list)
    on_server: dict[str, str] = field(default_factory=dict)  # Each session's prompts there.
    embedded: set[str] = field(default_factory=set)  # The first lines of those still kept here.

    @property
    def projects(self) -> int:
        return len({past.session.project for past in self.sessions})


class _Rehearsal(Session):
    """Claims prompts without writing, to count them."""

    marks: set[str]

    def _is_marked(self, mark: str) -> bool:
        return mark in self.marks or super()._is_marked(mark)

    def _mark(self, marks: list[str]) -> None:
        self.marks.update(marks)


def folder(client: str) -> Path:
    return locations.choose(CLIENTS[client][1])


def find(destination: Destination, clients: list[str], progress: Progress) -> Found:
    files = [(c, path) for c in clients for path in sorted(folder(c).glob(CLIENTS[c][2]))]
    found, every = Found(on_server=_on_server(destination.environment) if files else {}), []
    if destination.outbox:
        sql = "SELECT content FROM records WHERE kind = ? AND status = 'active'"
        contents = (row[0] for row in destination.database.stream(sql, (records.PROMPTS,)))
        found.embedded = {line[:_OPENING] for content in contents for line in content.split("\n")}
    for done, (client, path) in enumerate(files, 1):
        try:
            if past := _read(destination, CLIENTS[client][0], path, found):
                every.append(past)
        except (OSError, KemoryError) as error:
            found.unread.append(f"{locations.tilde(path)}: {getattr(error, 'strerror', error)}")
        progress("Reading", done, len(files))
    marks: set[str] = set()
    # A fork repeats its parent's prompts, and they belong to the one that ended first.
    for past in sorted(every, key=lambda past: past.prompts[-1].at):
        real = past.session
        rehearsal = _Rehearsal(destination, real.id, real.agent, real.project, real.transcript)
        rehearsal.marks = marks
        if fresh := rehearsal.claim(past.prompts, rereading=True):
            found.sessions.append(past)
            found.prompts += len(fresh)
    return found


def keep(found: Found, progress: Progress) -> int:
    """Store the prompts, and return how many. One short transaction each, so no hook waits."""
    count = 0
    for done, past in enumerate(found.sessions, 1):
        session = past.session
        with session.database:
            fresh = session.claim(past.prompts, rereading=True)
            for _, of_one_day in groupby(fresh, lambda prompt: clock.local_day(prompt.at)):
                session.destination.keep(session, list(of_one_day), _CIRCUMSTANCES)
            session.note_skipped(0, past.stored_by_others)
            if (session.position() or (0, 0))[0] < past.end:
                session.seen_at = past.prompts[-1].at
                session.database.run(*session.saving(past.end, past.fingerprint))
        if session.destination.outbox and os.path.isfile(session.transcript):
            with open(session.transcript, "rb") as file:
                SharedMark(session.id, Transcript(file)).advance(past.end)
        count += len(fresh)
        progress("Storing", done, len(found.sessions))
    return count


def _read(destination: Destination, agent: str, path: Path, found: Found) -> PastSession | None:
    with path.open("rb") as file:
        lines = (file.readline(MAX_ROW_BYTES) for _ in range(_HEADER_ROWS))
        header = [row for line in lines if (row := parse_row(line))]
        transcript = Transcript(file)
        if transcript.is_subagents():
            return None
        session = Session(destination, _session_id(agent, path, header), agent, "", str(path))
        mark = SharedMark(session.id, transcript) if destination.outbox else None
        by_others = mark.stored_by_others_up_to() if mark else 0
        elsewhere = session.skipped_elsewhere(transcript)
        transcript.skipped = [(0, by_others), *session.skipped(), *elsewhere]
        folders = [_folder_in(row) for row in header]

        def rows() -> Iterator[Json]:
            for row, end in transcript.rows(0):
                folders.append(_folder_in(row))
                if transcript.is_wanted(end):
                    yield row

        typed = prompts.in_rows(rows())
        end = transcript.reached
        fingerprint = transcript.fingerprint(end)
    if not typed:
        return None
    if agent == "gemini-cli":
        folders = [(path.parents[1] / ".project_root").read_text("utf-8", "replace").strip()]
    anchor = session.anchor()
    folders = list(filter(None, dict.fromkeys([anchor["folder"] if anchor else "", *folders])))
    if not folders:
        raise KemoryError("it does not say which folder the session ran in")
    if (anchor and anchor["is_off"]) or not all(_project(each).captures for each in folders):
        found.capture_off += 1
        return None
    session.folder = folders[0]
    session.project = anchor["project"] if anchor else _project(session.folder).key
    typed = _not_in_vault(session, batches.redacted(typed), found.on_server)
    if destination.outbox:
        typed = [prompt for prompt in typed if not _was_taken_back(session, prompt, found.embedded)]
    _date(typed, datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat())
    return PastSession(session, typed, end, fingerprint, by_others) if typed else None


def _on_server(environment: Environment) -> dict[str, str]:
    if not own_servers.serves(environment):
        return {}
    stored: defaultdict[str, str] = defaultdict(str)
    with closing(open_vault(environment, command="import")) as vault:
        for memory in vault.export():
            if memory["kind"] == records.PROMPTS:
                stored[memory["session_id"]] += f"{memory['content']}\n"
    return stored


def _not_in_vault(session: Session, typed: list[Prompt], on_server: dict[str, str]) -> list[Prompt]:
    """Prompts that came in an export have no marks, so their text must tell."""
    if any(map(session.has, typed)):
        return typed
    sql = "SELECT content FROM records WHERE session_id = ? AND +kind = ? ORDER BY seq"
    is_remote = session.destination.outbox
    rows = [] if is_remote else session.database.run(sql, (session.id, records.PROMPTS))
    stored = on_server.get(session.id) or "".join(f"{row['content']}\n" for row in rows)
    return [prompt for prompt in typed if f"- {prompt.text}\n" not in stored]


def _was_taken_back(session: Session, prompt: Prompt, embedded: set[str]) -> bool:
    """What was forgotten in the embedded vault must not come back in another."""
    opening = f"- {prompt.text}".partition("\n")[0][:_OPENING]
    return opening not in embedded and session.went_to(EMBEDDED, prompt)


def _date(typed: list[Prompt], last_written: str) -> None:
    """A prompt with no time gets the next one's, never today's."""
    at = clock.parse(last_written)
    for prompt in reversed(typed):
        with suppress(KemoryError):
            at = clock.parse(prompt.at)
        prompt.at = at


def _session_id(agent: str, path: Path, header: list[Json]) -> str:
    first = header[0] if header else {}
    given = {
        "codex": child(first, "payload").get("id"),
        "gemini-cli": first.get("sessionId"),
        "copilot": path.parent.name,
    }
    return text.well_formed(str(given.get(agent) or path.stem))[:200]


def _folder_in(row: Json) -> str:
    places = (row, child(row, "payload"), child(child(row, "data"), "context"))
    cwd = next((place["cwd"] for place in places if isinstance(place.get("cwd"), str)), "")
    return text.well_formed(cwd)


_project = cache(project.find)
