"""Starting a module of ours as a child that nobody has to wait for."""

import _thread
import os
import sys

from kemory import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

_RUN_MODULE = (sys.executable, "-P", "-m")


def start(module: str, *arguments: str, stdin: bytes = b"") -> Popen[bytes]:
    import subprocess

    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    own_group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    child = subprocess.Popen(
        [*_RUN_MODULE, module, *arguments],
        cwd=paths.private_folder(),
        env=_variables(),
        stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=no_window | own_group,
    )
    if child.stdin:
        with child.stdin:
            child.stdin.write(stdin)
    return child


def start_soon(module: str, *arguments: str) -> None:
    """Have a go-between call `start`: importing subprocess would be a sixth of a hook's time."""
    if sys.platform == "win32":
        start(module, *arguments)
        return
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    command = [*_RUN_MODULE, __name__, module, *arguments]
    pid = os.posix_spawn(sys.executable, command, _variables(), file_actions=silence, setpgroup=0)
    _thread.start_new_thread(os.waitpid, (pid, 0))


def _variables() -> dict[str, str]:
    return os.environ | {"KEMORY_HOME": paths.state()}


if __name__ == "__main__":
    start(*sys.argv[1:])
