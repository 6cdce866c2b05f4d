"""The state folder: its list of environments, and who can read it."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kemory import paths
from kemory.auth import environments
from kemory.connect.doctor import salvage
from kemory.connect.doctor.findings import Context, Finding, Repair, failed, reason
from kemory.connect.locations import tilde
from kemory.errors import KemoryError

# By name, because KEMORY_HOME can point at a folder that holds other things too.
_PRIVATE = (
    "credentials-*",
    "keyring.json",
    "vault.db*",
    "vault.damaged-*",
    "backups",
    "cache",
    "undo",
)


def environments_trouble() -> str:
    try:
        known = environments.known()
    except (KemoryError, OSError) as error:
        return reason(error)
    for name, environment in known.items():
        if not all(isinstance(value, str) for value in vars(environment).values()):
            return f"In {environments.profiles_path()}, a value of {name!r} is not text."
    return ""


def environments_file(context: Context) -> Iterator[Finding]:
    check = "environments"
    if trouble := environments_trouble():
        yield failed(check, trouble, salvage.of_environments())
    elif context.environment is None:
        fix = "Correct KEMORY_ENV, or choose another with `kemory connect --env NAME`."
        yield failed(check, "The default environment does not exist.", fix)
    else:
        yield Finding(check, "pass", f"using {context.environment.name}")


def permissions(_: Context) -> Iterator[Finding]:
    check, folder = "file permissions", Path(paths.state())
    if os.name == "nt":
        yield Finding(check, "skip", "Windows access lists are not checked")
        return
    if not folder.exists():
        yield Finding(check, "skip", f"{tilde(folder)} does not exist yet")
        return
    private = [folder, *(path for pattern in _PRIVATE for path in sorted(folder.glob(pattern)))]
    found = {path: status for path in private if (status := _status(path))}
    if foreign := [path for path in found if found[path].st_uid != os.geteuid()]:
        fix = f"Take it back: sudo chown -R $USER {tilde(folder)}"
        yield failed(check, f"Another user owns {_listed(foreign)}.", fix)
    elif wrong := [path for path in found if _is_wrong(found[path].st_mode)]:
        modes = {path: _wanted(found[path].st_mode) for path in wrong}
        repair = Repair(f"Make private: {_listed(wrong)}", partial(_set_modes, modes))
        yield failed(check, f"Open to others, or closed to you: {_listed(wrong)}.", repair)
    else:
        yield Finding(check, "pass", f"{tilde(folder)} is private")


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:  # SQLite's side files come and go.
        return None


def _wanted(mode: int) -> int:
    return 0o700 if stat.S_ISDIR(mode) else 0o600


def _is_wrong(mode: int) -> bool:
    return bool(mode & 0o077) or mode & _wanted(mode) != _wanted(mode)


def _set_modes(modes: dict[Path, int]) -> None:
    for path, mode in modes.items():
        if path.exists():
            path.chmod(mode)


def _listed(files: list[Path]) -> str:
    return ", ".join(map(tilde, files))
