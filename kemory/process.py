"""What a process may be started with, and must not trip over: closed streams, an ASCII locale."""

import os
import sys

INTERRUPTED = 130


def prepare() -> None:
    if sys.getfilesystemencoding() == "ascii":  # Arguments and paths would lose their accents.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def discard(descriptor: int) -> None:
    """Drop all further output to a stream whose reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def flush() -> None:
    """Else Python meets a closed pipe as it exits, complains, and changes the exit status."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except BrokenPipeError:
            discard(stream.fileno())
