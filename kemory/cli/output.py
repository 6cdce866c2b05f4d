"""How commands talk: data on stdout, prose on stderr, questions only on a terminal.

A plain string is always shown as text, never as markup. For colour, pass a `rich.text.Text`
made with `styled`.
"""

import atexit
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import typer
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from kemory import process
from kemory.auth import environments
from kemory.errors import Cancelled, KemoryError, UsageError
from kemory.text import printable
from kemory.vault import open_vault
from kemory.vault.connection import Connection
from kemory.vault.interface import Vault


@dataclass
class Options:
    """The global flags of this run."""

    env: str | None = None
    json: bool = False
    quiet: bool = False
    command: str = ""  # Such as "keys create".
    has_result: bool = False


options = Options()

# A command in backticks; a command after a colon, which no full stop ends; or else a word.
_UNBROKEN = re.compile(r"`[^`]*`\S*|(?<=: )(?!.*(?:: |[.?!]$)).+|\S+")


def environment() -> environments.Environment:
    return environments.choose(options.env)


def vault() -> Vault:
    """The chosen vault, closed when the command ends."""
    opened = open_vault(environment(), command=options.command)
    atexit.register(opened.close)
    return opened


def remote_environment() -> environments.Environment:
    chosen = environment()
    if chosen.is_embedded:
        raise KemoryError(
            f"`kemory {options.command}` needs a remote vault, not the one on this machine. "
            "Choose another with --env: `kemory envs` lists them."
        )
    return chosen


def connection() -> Connection:
    """To the chosen remote vault, closed when the command ends."""
    opened = Connection(remote_environment(), command=options.command)
    atexit.register(opened.close)
    return opened


def _switch_to_json(wanted: bool) -> None:
    options.json = options.json or wanted


JsonFlag = Annotated[
    bool, typer.Option("--json", help="The same as --output json.", callback=_switch_to_json)
]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Show the diff and change nothing.")]
YesFlag = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def result(data: object, render: Callable[[], object] | None = None) -> None:
    """End a command: its one JSON document or, for a person, whatever `render` shows."""
    options.has_result = True
    if options.json:
        print(json.dumps(data, indent=2))
    elif render:
        render()


def styled(text: str, style: str = "") -> Text:
    # A span, because a Text's own style would also colour whatever is added to it.
    return Text.assemble((printable(text), style))


def diff_line(line: str) -> Text:
    return styled(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))


def show(content: RenderableType = "") -> None:
    """Requested data, for a person."""
    _print(console(), content)


def passage(text: str) -> None:
    """Stored text: wrapped at words on a terminal, and as it is in a pipe."""
    console().print(styled(text), soft_wrap=not sys.stdout.isatty())


def note(content: RenderableType = "") -> None:
    """A confirmation, a hint or progress. `--quiet` drops it."""
    if not options.quiet:
        _say(content)


def warn(message: str, label: str = "Warning") -> None:
    colour = "yellow" if label == "Warning" else "red"
    _say(styled(f"{label}: ", f"bold {colour}") + styled(message))


def table(columns: Sequence[str | Column], rows: Iterable[Sequence[str | Text]]) -> None:
    folding = (Column(one, overflow="fold") if isinstance(one, str) else one for one in columns)
    grid = Table(*folding, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        grid.add_row(*(styled(cell) if isinstance(cell, str) else cell for cell in row))
    show(grid)


def facts(values: Mapping[str, object]) -> None:
    """Labels and values side by side, without the empty ones."""
    given = {label: value for label, value in values.items() if value}
    width = max(map(len, given), default=0) + 2
    for label, value in given.items():
        show(styled(label.ljust(width), "dim") + styled(str(value)))


def indented(text: str) -> None:
    show(Padding(styled(text), (0, 0, 0, 2), expand=False))


class _Prose(Console):
    def on_broken_pipe(self) -> None:
        """Work must not stop halfway because nobody reads about it."""
        process.discard(self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    width = 160 if piped and "COLUMNS" not in os.environ else None
    kind = _Prose if stderr else Console
    return kind(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, *, yes: bool = False) -> None:
    """Return only if the user agrees."""
    if yes:
        return
    if not is_interactive():
        raise UsageError(f"{question} There is no terminal to ask on: pass --yes to agree.")
    if not typer.confirm(printable(question), err=True):
        raise Cancelled("Cancelled. Nothing was changed.")


def _say(content: RenderableType) -> None:
    screen = console(stderr=True)
    line = styled(content) if isinstance(content, str) else content
    if screen.is_terminal and isinstance(line, Text):
        line.plain = "\n".join(_wrapped(part, screen.width) for part in line.plain.split("\n"))
    _print(screen, line)


def _wrapped(prose: str, width: int) -> str:
    """With some spaces turned into line ends, but none inside what may be copied."""
    if prose.startswith(" "):
        return prose
    characters, start = list(prose), 0
    for word in _UNBROKEN.finditer(prose):
        if word.end() - start > width and word.start() > start:
            characters[word.start() - 1], start = "\n", word.start()
    return "".join(characters)


def _print(to: Console, content: RenderableType) -> None:
    line = styled(content) if isinstance(content, str) else content
    if isinstance(line, Text):
        # Unwrapped, so that a path or a command can be copied whole.
        to.print(line, soft_wrap=True)
    else:
        rows = to.render_lines(line, pad=False)
        to.print(Segments(segment for row in rows for segment in _unpadded(row)))


def _unpadded(row: list[Segment]) -> list[Segment]:
    """A row of a table as a line, without the spaces that fill its last cells."""
    while row and not row[-1].text.strip(" "):
        row.pop()
    last = [segment._replace(text=segment.text.rstrip(" ")) for segment in row[-1:]]
    return [*row[:-1], *last, Segment.line()]
