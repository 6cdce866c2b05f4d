"""The background children of a scratch HOME, and its outbox."""

import sqlite3
from contextlib import closing, suppress

import psutil

from tests.conftest import eventually


def children(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "kemory.vault.sync" in process.cmdline() and process.cwd() == str(home / ".kemory"):
                found.append(process)
    return found


def settle(home):
    eventually(lambda: not children(home), seconds=130)


def kill_children(home):
    for child in children(home):
        with suppress(psutil.Error):
            child.kill()


def unsent(home):
    with closing(sqlite3.connect(home / ".kemory" / "vault.db", timeout=30)) as database:
        return database.execute("SELECT count(*) FROM outbox").fetchone()[0]
