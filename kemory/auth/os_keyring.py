"""Our one item in the OS keyring: a small key, written once and read once per process."""

import base64
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from kemory import paths
from kemory.auth import credentials, lock
from kemory.errors import Unavailable

_ITEM = ("kemory", "credentials-key")
_KEY = re.compile(r"[A-Za-z0-9_-]{43}=")  # What `_create` makes, and Fernet takes.
_BUS = "DBUS_SESSION_BUS_ADDRESS"
_BUS_WAS_GIVEN = bool(os.environ.get(_BUS))
# Seconds. A busy machine must not pass for a locked keyring, which would leave a token unencrypted.
# Someone at a terminal also gets time to answer the keyring's own dialog. No hook waits here.
_PATIENCE, _PATIENCE_ON_A_TERMINAL = 15, 60


class NoKeyring(Unavailable):
    pass


class KeyringFailed(Unavailable):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The OS keyring {cause}. Unlock or repair it, then retry.")
        self.cause = cause


class _Call(threading.Thread):
    """A keyring can block for ever, so it is asked from a thread that can be left behind."""

    def __init__(self, ask: Callable[[], str]) -> None:
        # Before the thread starts: two threads that import one package can deadlock.
        import keyring  # noqa: F401

        super().__init__(daemon=True)
        self._ask = ask
        self.answer = ""
        self._error: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self.answer = self._ask()
        except Exception as error:  # Each backend has errors of its own.
            self._error = error

    def result(self) -> str:
        from keyring.errors import KeyringLocked, NoKeyringError

        self.join(_PATIENCE_ON_A_TERMINAL if sys.stderr.isatty() else _PATIENCE)
        if self.is_alive():
            raise KeyringFailed("is locked or does not answer")
        match self._error:
            case None:
                return self.answer
            case NoKeyringError():
                raise NoKeyring(
                    "Your sign-in is encrypted, and the OS keyring cannot be reached from here. "
                    "Run `kemory whoami` in your desktop session, or `kemory login` here."
                )
            case KeyringLocked():
                raise KeyringFailed("is locked")
            case error:
                raise KeyringFailed(f"failed ({type(error).__name__}: {error})") from error


_reading: _Call | None = None
_starting = threading.Lock()


def key(*, reread: bool = False) -> str:
    """The key, or "" if the keyring has none. Raises Unavailable if the keyring cannot say."""
    global _reading
    with _starting:
        # A call that still waits is shared, so that the user sees one unlock dialog.
        if not _reading or (not _reading.is_alive() and (reread or not _reading.answer)):
            _recall_bus()
            _reading = _Call(_read)
        reading = _reading
    return reading.result()


def key_or_new() -> str:
    with lock.held(".keyring"):
        found = _Call(_read).result() or _Call(_create).result()
    if not found:
        raise NoKeyring("The OS keyring keeps nothing.")
    return found


def _read() -> str:
    import keyring.core

    # Look again each time: a keyring that was absent may have started.
    with suppress(KeyError):  # Nothing is cached the first time.
        keyring.backend.get_all_keyring.reset()
    keyring.core.init_backend()
    found = keyring.get_password(*_ITEM) or ""
    if not _KEY.fullmatch(found):
        return ""
    _note_bus()
    return found


def _create() -> str:
    import keyring

    keyring.set_password(*_ITEM, base64.urlsafe_b64encode(os.urandom(32)).decode())
    return _read()


def _last_bus() -> str:
    return str(credentials.read_object(paths.state("keyring.json")).get("bus", ""))


def _note_bus() -> None:
    if (bus := os.environ.get(_BUS)) and bus != _last_bus():
        with suppress(OSError):  # A full disk must not keep the key from this process.
            credentials.write_object(paths.state("keyring.json"), {"bus": bus})


def _recall_bus() -> None:
    """Codex starts MCP servers without the variable that leads to Linux's Secret Service."""
    if not _BUS_WAS_GIVEN and (bus := _last_bus()):
        os.environ[_BUS] = bus
