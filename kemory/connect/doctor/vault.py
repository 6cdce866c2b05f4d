"""The SQLite file: its pages, its search index, and the prompts that wait in it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from kemory import clock, paths
from kemory.auth import account, environments
from kemory.connect.doctor.findings import Context, Finding, Repair, failed
from kemory.connect.locations import tilde
from kemory.errors import KemoryError
from kemory.text import count
from kemory.vault import outbox, recovery
from kemory.vault.database import FILE_NAME, Damaged, Database, Row

_OVERDUE_SECONDS = 600


def integrity(_: Context) -> Iterator[Finding]:
    file = paths.state(FILE_NAME)
    if not os.path.exists(file):
        yield Finding("vault", "skip", "nothing is stored on this machine yet")
        return
    try:
        with closing(Database()) as database:
            recovery.verify(database)
            records = database.value("SELECT count(*) FROM records")
            misfiled = recovery.misfiled(database)
    except Damaged as error:
        plan = f"Recover the readable rows of {tilde(file)}, and keep the damaged file beside it"
        yield failed("vault", f"{tilde(file)} is damaged: {error.cause}.", Repair(plan, _recover))
        return
    yield Finding("vault", "pass", f"{tilde(file)} is sound, with {count(records, 'record')}")
    if misfiled:
        detail = f"It is wrong about {count(misfiled, 'record')}."
        yield failed("search index", detail, Repair("Rebuild the search index", _reindex))
    else:
        yield Finding("search index", "pass", "it matches the records")


def undelivered(_: Context) -> Iterator[Finding]:
    groups = []
    if os.path.exists(paths.state(FILE_NAME)):
        try:
            with closing(Database()) as database:
                groups = outbox.waiting(database)
        except Damaged:
            yield Finding("outbox", "skip", "the vault is damaged")
            return
    yield from map(_waiting, groups)
    if not groups:
        yield Finding("outbox", "pass", "nothing waits to be sent")


def _waiting(group: Row) -> Finding:
    name, since = group["environment"], clock.local_day(group["since"])
    waiting = f"{count(group['count'], 'batch', 'batches')} of prompts for {name}, since {since}"
    environment = environments.BUILT_IN.get(name) or environments.known().get(name)
    if not environment:
        fix = f"Add it again with `kemory envs add {name}`, and sign in."
        return failed("outbox", f"{waiting}: that environment is gone.", fix)
    owner, login = account.current(environment), environment.login_command
    if not owner.signed_in:
        return failed("outbox", f"{waiting}: you are signed out.", f"Run `{login}`.")
    if group["account"] not in (owner.id, ""):
        fix = (
            f"Sign in as that account with `{login}`. If its key was replaced, send them to the "
            f"one in use: `kemory outbox adopt {group['account']} --env {name}`."
        )
        return failed("outbox", f"{waiting}: captured for another account or key.", fix)
    if group["error"] or group["since"] < clock.now(-_OVERDUE_SECONDS):
        repair = Repair(f"Send the prompts that wait for {name}", partial(_deliver, name))
        return failed("outbox", f"{waiting}: {group['error'] or 'not sent yet.'}", repair)
    return Finding("outbox", "pass", f"{waiting}: on the way")


def _recover() -> str:
    done = recovery.recover()
    lost = f" Rows may be missing from: {', '.join(done.incomplete)}." if done.incomplete else ""
    return (
        f"Recovered {count(done.records, 'record')}.{lost} The damaged file is {tilde(done.kept)}; "
        "`kemory forget` does not reach it, so delete it once you no longer need it."
    )


def _reindex() -> None:
    with closing(Database()) as database:
        recovery.rebuild_index(database)


def _deliver(name: str) -> None:
    with closing(Database()) as database:
        database.run("UPDATE outbox SET refused_at = NULL WHERE environment = ?", (name,))
    child = [sys.executable, "-P", "-m", "kemory.vault.sync", name]
    if subprocess.run(child, stdin=subprocess.DEVNULL, capture_output=True).returncode:
        raise KemoryError("The delivery broke off. The prompts are kept: try again.")
