"""A session stays in the project where it began, although `cwd` follows the agent's `cd`."""

import os

from kemory import project, settings
from kemory.hook.sessions import Session, forget_old

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.destination import Destination
    from kemory.hook.event import Event
    from kemory.vault.database import Row

_TYPED_WHILE_OFF = "typed while off"


def session_of(destination: Destination, event: Event) -> Session:
    """The event's session. From here on, `event.project` is the one that it began in."""
    if not event.session:
        event.session = _open_session(destination, event)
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
    if saved and saved["is_off"]:
        _leave_behind(session, event)
    is_saved = saved and tuple(saved) == (session.folder, session.project, session.is_off)
    # A resumed session is saved again, since it may have changed vaults.
    if id and (event.opens_a_session or not is_saved) and not event.is_subagent:
        session.save_anchor()
        if not saved:
            forget_old(session.database)
    if session.is_off and session.transcript and event.kind == "prompt":
        session.is_first(_TYPED_WHILE_OFF)
    return session


def _leave_behind(session: Session, event: Event) -> None:
    """Skip what was typed with capture off, if no hook has: the turn was cut short, or goes on."""
    is_on_again = not (session.is_off or event.is_subagent)
    was_typed = is_on_again and session.notes.take(_TYPED_WHILE_OFF)
    if event.opens_a_session or was_typed:
        from kemory.hook import following

        following.skip_to_end(session)


def _project_of(saved: Row) -> project.Project:
    if os.path.isdir(saved["folder"]):
        return project.find(saved["folder"])
    # A worktree that was removed, say. Its settings went with it.
    return project.Project(saved["folder"], [saved["project"]], captures=not saved["is_off"])
