"""Draws docs/connect.svg from a real `kemory connect`, run under tmux in a scratch HOME."""

import io
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parents[1] / "docs" / "connect.svg"
COLUMNS = 80
# What makes `connect` find these clients.
TRACES = (".claude/projects", ".codex/sessions", ".cursor/extensions")
QUESTIONS = ("Where should memories live?", "Connect these clients?")
END = "The end"


def screen(home):
    for trace in TRACES:
        (home / trace).mkdir(parents=True)
    settings = [f"HOME={home}", "TERM=xterm-256color", "LANG=C.UTF-8", f"PATH={home}"]
    settings.append("KEMORY_EMBEDDING_MODEL=none")  # Or it would download one.
    connect = shlex.join(["env", "-i", *settings, str(Path(sys.executable).with_name("kemory"))])

    def tmux(*arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", home / "tmux", *arguments]
        return subprocess.check_output(command, cwd=home, encoding="utf-8")

    def wait_for(words):
        deadline = time.monotonic() + 60
        while words not in (shown := tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                sys.exit(f"{words!r} did not appear:\n{shown}")
            time.sleep(0.1)

    session = f"{connect} connect; echo {END}; read line"
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "50", session)
    try:
        for question in QUESTIONS:
            wait_for(question)
            tmux("send-keys", "Enter")
        wait_for(END)
        return tmux("capture-pane", "-p", "-e").partition(END)[0].rstrip()
    finally:
        tmux("kill-session")


def draw(shown):
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(f"$ kemory connect\n{shown}"))
    svg = console.export_svg(title="", unique_id="connect")
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)  # Viewing it fetches nothing.
    return re.sub(r" +\n", "\n", svg)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PICTURE.write_text(draw(screen(Path(scratch))), encoding="utf-8", newline="\n")
