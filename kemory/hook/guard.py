"""`hook guard`: deny a command or an edit that a verified rule forbids. It never grants one."""

import os

from kemory import settings, text
from kemory.hook import guard_dialects
from kemory.toolsets.rules import verdicts, verified

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.hook.event import Event

_LATE = (
    "kemory could not check this call against the user's rules in time. "
    "Try it again, or split it up if it is long."
)


def guard(event: Event) -> str:
    event.reply_if_late = guard_dialects.deny(_LATE, event)
    found = verified.read()
    verdict, warning = None, found.fault
    try:
        call = guard_dialects.read_call(event)
        folder = os.path.join(event.field("cwd") or event.folder, text.well_formed(call.folder))
        verdict = verdicts.judge(found.rules, event.project, folder, call.commands, call.paths)
    except Exception as error:  # Denying would let a fault of ours stop all of an agent's work.
        warning = f"This call was not checked against your rules: {error!r}"
        settings.debug(warning)
    event.reply_if_late = ""
    if not verdict:
        return guard_dialects.stand_back(event, warning)
    reason = f"{verdict['reason']}\nTell the user: {warning}" if warning else verdict["reason"]
    return guard_dialects.deny(text.printable(reason), event)
