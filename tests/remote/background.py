"""The background children of a scratch HOME, and its outbox."""

import sqlite3
from contextlib import closing, suppress

import psutil

from tests.conftest import eventually


def children(home):
    """Twice, since a go-between may start the child and end while we look."""
    return list({*_children(home), *_children(home)})


def _children(home):
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_sync = "kemory.vault.sync" in process.cmdline()
            if is_sync and process.environ().get("KEMORY_HOME") == str(home / ".kemory"):
                yield process


def settle(home):
    eventually(lambda: not (_any_is_starting() or children(home)), seconds=130)


def _any_is_starting():
    """In the midst of exec, a process has no command line to be known by."""
    ours = psutil.process_iter(["name", "cmdline", "status"], ad_value="gone")
    return any(
        process.info["cmdline"] == [] and process.info["name"].startswith(("python", "kemory"))
        for process in ours
        if process.info["status"] != psutil.STATUS_ZOMBIE
    )


def kill_children(home):
    for child in children(home):
        with suppress(psutil.Error):
            child.kill()


def unsent(home):
    with closing(sqlite3.connect(home / ".kemory" / "vault.db", timeout=30)) as database:
        return database.execute("SELECT count(*) FROM outbox").fetchone()[0]
