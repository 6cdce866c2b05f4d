"""`hook guard`: deny a command or an edit that a verified rule forbids. It never grants one."""

from __future__ import annotations

import os

from kemory import settings, text
from kemory.hook import guard_dialects
from kemory.toolsets.rules import verdicts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event

_LONG = 1000  # Characters. For less, running out of time is our failure, and the call goes on.
_TOO_LONG = "kemory could not check so long a call against the user's rules in time. Split it up."


def guard(event: Event) -> str:
    call = guard_dialects.read_call(event)
    if sum(map(len, [*call.commands, *call.paths])) > _LONG:
        event.reply_if_late = guard_dialects.deny(_TOO_LONG, event)
    folder = event.field("cwd") or event.folder
    if call.folder:
        folder = os.path.join(folder, call.folder)
    try:
        verdict = verdicts.judge(event.project, folder, call.commands, call.paths)
    except Exception as error:
        settings.debug(f"{type(error).__name__}: {error}")
        verdict = None
    event.reply_if_late = ""
    if not verdict:
        return guard_dialects.stand_back(event)
    return guard_dialects.deny(text.printable(verdict["reason"]), event)
