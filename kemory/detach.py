"""Starting a module of ours as a child that nobody has to wait for."""

import os
import subprocess
import sys

from kemory import paths


def start(module: str, *arguments: str, stdin: bytes = b"") -> "subprocess.Popen[bytes]":
    folder = paths.private_folder()
    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    own_group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder,
        env=os.environ | {"KEMORY_HOME": folder},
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
