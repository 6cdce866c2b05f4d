"""`kemory hook …`: whatever happens, exit 0, in time, and without a word unless debugging."""

import _thread
import os
import sys
import time

from kemory import flags, hook_runs, settings
from kemory.auth import environments
from kemory.errors import UsageError
from kemory.hook import dialects
from kemory.hook.event import Event, read_payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_FLAGS = ("agent", "event", "session-id", "transcript")
_under_way: list[Event] = []


def run_hook(arguments: list[str], environment_name: str | None) -> NoReturn:
    _thread.start_new_thread(_give_up_after, (settings.hook_timeout(),))
    try:
        sys.stdout.buffer.write(_run(arguments, environment_name).encode())
        sys.stdout.buffer.flush()
    except BaseException as error:
        settings.debug(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)  # Tearing the interpreter down would add a tenth to the wait.


def _run(arguments: list[str], environment_name: str | None) -> str:
    options, words = flags.take(arguments, _FLAGS, {})
    agent = options.get("agent", "claude-code")
    if agent not in dialects.DIALECTS:
        raise UsageError(f"unknown agent {agent!r}; known: {', '.join(dialects.DIALECTS)}")
    if words == ["session-start"]:
        from kemory.hook.session_start import session_start as hook
    elif words == ["prompt"]:
        from kemory.hook.prompt import prompt as hook
    elif words == ["capture"]:
        from kemory.hook.capture import capture as hook
    elif words == ["failure"]:
        from kemory.hook.failure import failure as hook
    elif words == ["guard"]:
        from kemory.hook.guard import guard as hook
    else:
        raise UsageError(f"unknown hook or flag: {' '.join(words)}")
    # The guard reads no vault, and must not fail with a damaged list of environments.
    environment = environments.choose("embedded" if words == ["guard"] else environment_name)
    if settings.switch(hook_runs.CHECK_VARIABLE):
        from kemory.vault.database import Database

        Database().close()
        return hook_runs.CHECK_PASSED
    hook_runs.note(agent, words[0])
    event = Event(environment, agent, read_payload(), options, words[0])
    _under_way.append(event)
    return hook(event) or ""


def _give_up_after(seconds: float) -> None:
    time.sleep(seconds)
    settings.debug(f"gave up after {seconds:g} s (KEMORY_HOOK_TIMEOUT)")
    try:
        for event in _under_way:
            if event.kind == "guard":
                os.write(1, event.reply_if_late.encode())
            elif _is_left_for_later(event):
                from kemory.hook import later

                later.hand_over(event)
    finally:
        os._exit(0)


def _is_left_for_later(event: Event) -> bool:
    """A transcript too: what was too slow for this hook would be too slow for the next."""
    if not event.captures_payload:
        return event.kind == "capture" and os.path.isfile(event.transcript)
    from kemory.hook import prompts

    return bool(prompts.in_payload(event.payload)) and event.custody.acquire(blocking=False)
