"""A keyring for subprocesses: the file `~/keyring`. It raises what `~/keyring-error` says."""

from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        if (error := Path.home() / "keyring-error").exists():
            raise OSError(error.read_text())
        item = Path.home() / "keyring"
        return item.read_text() if item.exists() else None

    def set_password(self, service, username, password):
        (Path.home() / "keyring").write_text(password)
