"""Capturing what a hook has no time for, as while an import has the vault locked.

The payload goes to the child through a pipe, so that nothing unredacted reaches the disk.
"""

import json
import os
import sys
import threading
import time

from kemory import detach
from kemory.auth import environments
from kemory.errors import Unavailable
from kemory.hook import capture, catch_up
from kemory.hook.anchor import session_of
from kemory.hook.destination import Destination
from kemory.hook.event import Event

PATIENCE_SECONDS = 1800


def hand_over(event: Event) -> None:
    told = [event.named_agent, event.payload, event.options, event.kind]
    detach.start(__name__, stdin=json.dumps([os.getcwd(), event.environment.name, *told]).encode())


def main() -> None:
    folder, environment, agent, payload, options, kind = json.load(sys.stdin)
    os.chdir(folder)
    deadline = threading.Timer(PATIENCE_SECONDS, os._exit, [1])
    deadline.daemon = True
    deadline.start()
    while True:
        try:
            _capture(Event(environments.choose(environment), agent, payload, options, kind))
            return
        except Unavailable:
            time.sleep(1)


def _capture(event: Event) -> None:
    if event.kind == "capture":
        capture.capture(event)
    elif not event.is_subagent:
        destination = Destination(event.environment)
        try:
            if event.kind == "session-start":
                catch_up.in_full(session_of(destination, event))
            else:
                capture.capture_payload(destination, event)
        finally:
            destination.close(deliver_now=True)


if __name__ == "__main__":
    main()
