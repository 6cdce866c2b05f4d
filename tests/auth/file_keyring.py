"""A keyring for subprocesses, in `~/keyring`. Files beside it make it fail or wait."""

import sys
import threading
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        if (error := Path.home() / "keyring-error").exists():
            raise OSError(error.read_text())
        if (Path.home() / "keyring-locked").exists():
            print("Unlock the keyring:", file=sys.stderr, flush=True)
            threading.Event().wait()
        item = Path.home() / "keyring"
        return item.read_text() if item.exists() else None

    def set_password(self, service, username, password):
        (Path.home() / "keyring").write_text(password)
