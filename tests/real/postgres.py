"""A real PostgreSQL with pgvector, in a scratch folder.

It listens on a socket file alone, which tests reach from any network namespace.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.conftest import eventually
from tests.real.programs import system, tool

PASSWORD = "pg-password-for-tests"
NOBODY = 65534
# Even a copy reads time zones and extensions from where it was installed, which may be private.
AS_NOBODY = f"--reuid {NOBODY} --regid {NOBODY} --clear-groups".split()
AS_NOBODY += ["--inh-caps", "+dac_override", "--ambient-caps", "+dac_override"]


class Postgres:
    """`with Postgres() as postgres: url = postgres.new_database()`."""

    def __enter__(self):
        # It refuses root, and another user may reach neither the checkout nor pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="kemory-pg-", dir="/tmp"))
        self._process, self._as_user = None, []
        self._how = {"env": {}, "cwd": self.folder}
        try:
            for part in ("bin", "lib", "share"):
                source = tool(f"postgres/{part}")
                shutil.copytree(source, self.folder / part, symlinks=True, copy_function=_link)
            (self.folder / "password").write_text(PASSWORD)
            if os.geteuid() == 0:
                self._as_user = [system("setpriv"), *AS_NOBODY]
                for path in (self.folder, self.folder / "password"):
                    os.chown(path, NOBODY, NOBODY)
            options = "-D data -U kemory -E UTF8 --locale C.UTF-8 -A scram-sha-256 --no-sync"
            command = [self.folder / "bin/initdb", *options.split(), "--pwfile", "password"]
            done = subprocess.run(
                [*self._as_user, *command], capture_output=True, text=True, **self._how
            )
            assert done.returncode == 0, done.stderr
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)  # Quicker, and nothing is kept.
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://kemory:{PASSWORD}@/{name}?host={quote(str(self.folder))}"

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = [self.folder / "bin/postgres", "-D", "data", "-k", self.folder, "-h", ""]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [*self._as_user, *command], stdout=log, stderr=log, **self._how
            )
        eventually(self._is_up, 60)

    def stop(self, *, crash=False):
        """After a crash it has to recover from its write-ahead log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(60)

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _is_up(self):
        assert self._process.poll() is None, self.log
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:  # Another file system.
        shutil.copy2(source, target)
