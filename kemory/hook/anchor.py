"""A session stays in the project where it began, although `cwd` follows the agent's `cd`."""

from __future__ import annotations

import os

from kemory import project, settings
from kemory.hook.sessions import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.event import Event
    from kemory.vault.database import Row


def session_of(destination: Destination, event: Event) -> Session:
    """The event's session. From here on, `event.project` is the one that it began in."""
    if not event.session:
        event.session = _open_session(destination, event)
        if event.opens_a_session and event.session.was_off:
            from kemory.hook import following

            following.skip_to_end(event.session)  # It may have died before a hook could.
    return event.session


def _open_session(destination: Destination, event: Event) -> Session:
    id = event.session_id or os.path.basename(event.transcript).removesuffix(".jsonl")
    path = event.transcript and os.path.abspath(event.transcript)
    session = Session(destination, id or "nosession", event.agent, event.project.key, path)
    saved = session.anchor() if id else None
    may_capture = event.project.captures and settings.switch("KEMORY_AUTO_CAPTURE", True)
    session.folder = event.folder
    if saved and not event.opens_a_session and saved["folder"] != event.folder:
        event.project = _project_of(saved)
        session.folder, session.project = saved["folder"], event.project.key
    # Either folder can turn capture off: the one it began in, or the one it is in now.
    session.is_off = not (may_capture and event.project.captures)
    session.was_off = bool(saved and saved["is_off"])
    is_saved = saved and tuple(saved) == (session.folder, session.project, session.is_off)
    if id and not is_saved and not event.is_subagent:
        session.save_anchor()
    return session


def _project_of(saved: Row) -> project.Project:
    if os.path.isdir(saved["folder"]):
        return project.find(saved["folder"])
    # A worktree that was removed, say. Its settings went with it.
    return project.Project(saved["folder"], [saved["project"]], captures=not saved["is_off"])
