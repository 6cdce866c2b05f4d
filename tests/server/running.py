"""A real `kemory server run`, with a HOME of its own."""

import json
import os
import subprocess
from contextlib import ExitStack, closing, suppress

import httpx

from kemory.server import accounts
from kemory.server.store import open_store
from tests.conftest import KEMORY, KEPT_VARIABLES, eventually


class Server:
    """`with Server(folder, database_url, *options) as server`. Replicas share a `database_url`."""

    def __init__(self, folder, database_url=None, *options, env=None):
        self.home = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.database = database_url or str(folder / ".kemory" / "server.db")
        self.options = [str(option) for option in options]
        self.env = {
            **{k: v for k, v in os.environ.items() if k.upper().startswith(KEPT_VARIABLES)},
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "PATH": "",
            "LANG": "C.UTF-8",
            "KEMORY_EMBEDDING_MODEL": "none",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            **({"KEMORY_DATABASE_URL": database_url} if database_url else {}),
            **(env or {}),
        }
        self._clients = ExitStack()

    def __enter__(self):
        with open(self.home / "server.log", "ab") as log:
            self.process = subprocess.Popen(
                [KEMORY, "--output", "json", "server", "run", "--port", "0", *self.options],
                env=self.env,
                cwd=self.home,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        try:
            document = b"".join(iter(self._line, b"}\n")) + b"}"
            started = json.loads(document)
            assert "url" in started, self.log
            self.url = started["url"]
            anonymous = self.client(None)
            eventually(lambda: self._is_up(anonymous), 90)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.process.terminate()
        self.process.communicate(timeout=60)

    @property
    def log(self):
        return (self.home / "server.log").read_text(encoding="utf-8")

    def add_user(self, email, org=None):
        with closing(open_store(self.database)) as store, store.database() as database:
            return accounts.add_user(database, email, org=org)["api_key"]

    def admin(self, *arguments, status=0):
        """The JSON that `kemory server …` prints."""
        command = [KEMORY, "--output", "json", "server", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def client(self, key):
        headers = {"X-API-Key": key} if key else {}
        # Plain HTTP, and loading the certificates is slow.
        client = httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=False)
        return self._clients.enter_context(client)

    def _line(self):
        line = self.process.stdout.readline().replace(b"\r", b"")
        assert line, self.log
        return line

    def _is_up(self, client):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return client.get("/health/live").is_success
