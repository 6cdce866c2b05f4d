"""Memories as a person sees them."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path, PureWindowsPath

from rich.table import Column

from kemory import clock, text
from kemory.auth import own_servers
from kemory.cli import output
from kemory.cli.output import styled
from kemory.errors import Cancelled, UsageError
from kemory.toolsets import notes
from kemory.vault import replies
from kemory.vault.interface import Json, Memory
from kemory.vault.search import terms

PREVIEW_LINES = 2


def short_id(memory: Memory) -> str:
    return str(memory.get("memory_id") or "")[:8]


def day(stamp: object) -> str:
    """A time as the local date. What a server sends in another form is shown as it is."""
    try:
        return clock.local_day(str(stamp))
    except ValueError:
        return str(stamp or "")


def cells(row: Json, *names: str) -> list[str]:
    return ["" if row.get(name) is None else str(row[name]) for name in names]


def figure(row: Json, name: str) -> str:
    value = row.get(name) or 0
    return f"{value:,}" if isinstance(value, int | float) else str(value)


def page(found: Json, offset: int, when_empty: str, query: str = "") -> None:
    if not found["items"]:
        if found.get("no_results_inconclusive"):
            output.warn("The vault could not search everything, so there may be matches.")
        output.note(found.get("no_results_guidance") or when_empty)
        return
    listing(found["items"], query)
    is_ours = own_servers.runs_our_vault(output.environment())
    if is_ours and (warning := notes.looseness(found["items"])):
        output.note(f"\n{warning}")  # Another vault's scores are on a scale of its own.
    shown = offset + len(found["items"])
    if found.get("total_mode") != "page" and (found.get("total") or 0) > shown:
        output.note(f"\n{shown:,} of {found['total']:,}. For more: --offset {shown}, or --all")


def listing(memories: list[Memory], query: str = "") -> None:
    width = (output.console().width - 10) * PREVIEW_LINES
    for memory in memories:
        marks = [name for name in ("pinned",) if memory.get(name)]
        about = "  ".join([_day_of(memory), _place_of(memory), *marks])
        output.show(styled(short_id(memory), "cyan") + styled(f"  {about}", "dim"))
        passage = terms.passage(memory.get("content") or "", query, width)
        output.indented(text.one_line(passage, width))
        warn_if_stale(memory)


def warn_if_stale(memory: Memory) -> None:
    if warning := notes.staleness(memory):
        output.show(styled(f"  {warning}", "yellow"))


def details(memory: Memory) -> None:
    facts = {
        "Id": memory["memory_id"],
        "Namespace": memory.get("namespace"),
        "Project": memory.get("project"),
        "Type": memory.get("content_type"),
        "Tags": ", ".join(replies.tags(memory)),
        "Author": memory.get("source_agent_id"),
        "Date": _day_of(memory),
        "Expires": memory.get("expires_at"),
        "Pinned": memory.get("pinned") and "yes",
        "Status": memory.get("status") != "active" and memory.get("status"),
        "Possibly stale": ", ".join(f"{file} changed" for file in memory.get("stale_files", [])),
        "Replaced by": memory.get("superseded_by"),
    }
    output.facts(facts)
    output.show()
    output.passage(memory["content"])
    if "history" in memory:
        output.show(styled("\nHistory", "bold"))
        output.table(
            [Column("Date", no_wrap=True), "Event", "By", "Earlier text, or reason"],
            map(_event_row, memory["history"]),
        )
    if "similar" in memory:
        output.show(styled("\nSimilar", "bold"))
        page({"items": memory["similar"]}, 0, "None.")


def in_editor(content: str) -> str:
    default = "notepad" if os.name == "nt" else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.md")
        path.write_text(content + "\n", encoding="utf-8")
        command = [word.strip('"') for word in shlex.split(editor, posix=os.name != "nt")]
        if subprocess.call([*command, path]):
            raise Cancelled(f"{editor} failed. Nothing was changed.")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError(f"{editor} did not save UTF-8 text. Nothing was changed.") from None


def _event_row(event: Json) -> list[str]:
    detail = event.get("previous_content") or event.get("reason") or ""
    return [day(event.get("created_at")), *cells(event, "event_type", "actor_id"), str(detail)]


def _place_of(memory: Memory) -> str:
    """The namespace and, where that does not name it, the project or folder that sees it."""
    namespace, key = cells(memory, "namespace", "project")
    if not key or namespace.startswith("project:"):
        return namespace
    return f"{namespace} in {PureWindowsPath(key.partition(':')[2]).name or key}"  # Either slash.


def _day_of(memory: Memory) -> str:
    return day(memory.get("occurred_at") or memory.get("updated_at") or memory.get("created_at"))
