"""The command lines that clients run: writing ours, and recognising them."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from kemory import flags, paths
from kemory.auth.environments import Environment
from kemory.errors import UsageError

ON_PATH = "kemory"  # The launcher in a repository's files, which hold no personal path.

# A hook must exit 0 even when kemory is gone, or some clients drop the user's prompt.
_ALWAYS_SUCCEED = {"sh": " || true", "powershell": "; exit 0"}
_POWERSHELL_QUOTES = re.compile("['‘’‚‛]")
_PACKAGE = re.compile(r"kemory(?:\[[\w,]*\])?(?:(?:@|==).+)?")
_HOOK_FLAGS = ("agent", "event")


@dataclass(frozen=True)
class Invocation:
    """How a client starts kemory. All is in the arguments, because clients strip variables."""

    launcher: str
    environment: Environment
    name: str = ""  # Of the entry, if the user chose one.

    @property
    def server_name(self) -> str:
        return self.name or self.environment.server_name

    @property
    def prefix(self) -> list[str]:
        moved = Path(paths.state()) != Path.home() / ".kemory"
        home = ["--home", paths.state()] if moved and self.launcher != ON_PATH else []
        return [self.launcher, "--env", self.environment.name, *home]

    @property
    def serve(self) -> list[str]:
        return [*self.prefix, "mcp", "serve"]

    def hook(self, shell: str, *words: str) -> str:
        argv = [*self.prefix, "hook", *words]
        if self.launcher == ON_PATH:  # Committed, so one line must suit sh and PowerShell alike.
            return shlex.join(argv) + _ALWAYS_SUCCEED["powershell"]
        line = shlex.join(argv) if shell == "sh" else " ".join(["&", *map(_powershell_word, argv)])
        return line + _ALWAYS_SUCCEED[shell]


@dataclass(frozen=True)
class Call:
    """What a command line of ours runs."""

    program: str
    words: list[str]
    env: str | None
    home: str

    @property
    def has_own_path(self) -> bool:
        """Whether it starts kemory by a full path, not by its name or through a runner."""
        return os.path.isabs(self.program) and _name(self.program) == "kemory"

    @property
    def other_home(self) -> str | None:
        """The state folder that it uses, if that is not this run's."""
        home = os.path.expanduser(self.home)
        return home if os.path.realpath(home) != os.path.realpath(paths.state()) else None

    def serves(self, env: str | None) -> bool:
        """Whether it belongs to that environment. None stands for any."""
        return env is None or self.env in (None, env)


def server_call(argv: list[str]) -> Call | None:
    call = recognise(argv)
    return call if call and call.words == ["mcp", "serve"] else None


def hook_call(line: str) -> Call | None:
    """None for a line that does anything else as well: that one is the user's."""
    for ending in _ALWAYS_SUCCEED.values():
        line = line.removesuffix(ending)
    if line.startswith("& "):  # PowerShell doubles a quote inside quotes.
        line = line[2:].replace("''", "'\"'\"'")
    words = shlex.shlex(line, posix=True, punctuation_chars=True)  # `a;b` is three words.
    words.whitespace_split, words.commenters = True, ""
    try:
        call = recognise(list(words))
    except ValueError:
        return None
    return call if call and len(call.words) == 2 and call.words[0] == "hook" else None


def recognise(argv: list[str]) -> Call | None:
    arguments = _after_program(argv)
    if arguments is None:
        return None
    try:
        given, words = flags.take(arguments, ("env", "home", *_HOOK_FLAGS), {})
    except UsageError:
        return None
    return Call(argv[0], words, given.get("env"), given.get("home", "~/.kemory"))


def _after_program(argv: list[str]) -> list[str] | None:
    """The arguments that kemory gets, if the command starts kemory, directly or by a runner."""
    if not argv:
        return None
    program, rest = _name(argv[0]), argv[1:]
    if program == "kemory":
        return rest
    if program == "cmd" and rest[:1] == ["/c"]:
        return _after_program(rest[1:])
    if program in ("npx", "uvx"):
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] == "--from" else rest[1:]
        if rest and _PACKAGE.fullmatch(rest[0]):
            return rest[1:]
    return None


def _name(program: str) -> str:
    name = PureWindowsPath(program).name.lower()  # Which splits at either kind of slash.
    return re.sub(r"\.(exe|cmd)$", "", name)


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"[A-Za-z-]+", word):
        return word
    return "'" + _POWERSHELL_QUOTES.sub(r"\g<0>\g<0>", word) + "'"
