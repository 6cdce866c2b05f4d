"""Recognising a command that decides on a rule, takes the guard away, or applies a patch.

It reads a shell line well enough for the obvious forms. A script or a variable gets past it.
"""

import re

from kemory import flags
from kemory.errors import UsageError
from kemory.paths import VERIFIED_RULES

_MAX_DEPTH = 6
_OPEN_TO_AGENTS = ("add", "list", "show", "test")
# These take their arguments as text, so they can mention a command without running it.
_MENTIONERS = ("git", "gh", "glab", "echo", "printf", "grep", "rg", "cat", "tee", "sed", "jq")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell")
_TOKEN = re.compile(
    r"""(?s)[;&|\n()`]|(?:[^\s;&|()`'"\\]++|\\.?|'[^']*+'?|"(?:[^"\\]++|\\.?)*+"?)++"""
)
_QUOTED = re.compile(r"""(?s)'([^']*+)'?|"((?:[^"\\]++|\\.?)*+)"?|\\(.?)""")
_HERE = re.compile(r"""(?<!<)<<-?[ \t]*+(['"\\]?)(\w++)""")
_REDIRECTION = re.compile(r"\d*+[<>]++")


def is_attempt(command: str, rule_ids: list[str], depth: int = 0) -> bool:
    if depth > _MAX_DEPTH:
        return True
    script, documents = _without_documents(command.replace("\\\n", ""))
    commands = _commands(script)
    runs_text = any(map(_runs_its_input, commands))
    inner = [body for body, _ in documents if runs_text]
    inner += [part for body, expands in documents if expands for part in _substitutions(body)]
    for words in commands:
        inner += [part for word in words if '"' in word for part in _expansions(word)]
        first = next((_program(word) for word in words if "=" not in word), "")
        if first in _MENTIONERS and not runs_text:
            if _writes_verified(first, words):
                return True
            continue
        if any(VERIFIED_RULES in word for word in words):
            return True
        plain = [_unquoted(word) for word in words]
        starts = [at for at, word in enumerate(words) if _program(word) == "kemory"]
        if any(_is_forbidden(plain[at + 1 :], rule_ids) for at in starts):
            return True
        if first != "kemory":
            inner += [text for text, word in zip(plain, words, strict=True) if text != word]
    suspects = (text for text in inner if "kemory" in text.lower() and len(text.split(None, 1)) > 1)
    return any(is_attempt(text, rule_ids, depth + 1) for text in suspects)


def _runs_its_input(words: list[str]) -> bool:
    """As `eval` does, and a shell that is given no script."""
    operands = [word for word in words if not (word.startswith("-") or _REDIRECTION.match(word))]
    names = [_program(word) for word in operands[:3] if word not in ("sudo", "env")]
    program, *scripts = names or [""]
    if program in _SHELLS:
        return not scripts or any("<<" in word for word in words)
    return program in ("eval", "xargs")


def _is_forbidden(arguments: list[str], rule_ids: list[str]) -> bool:
    try:
        _, rest = flags.take(arguments, ("env", "output", "home"), {})
    except UsageError:
        return False
    words = [
        word
        for before, word in zip(["", *rest], rest, strict=False)
        if not (word.startswith("-") or _REDIRECTION.match(word) or _REDIRECTION.fullmatch(before))
    ]
    command, *others = words or [""]
    if command == "rules":
        return bool(others) and others[0] not in _OPEN_TO_AGENTS
    if command == "code":
        return others[:1] == ["apply"]
    if command in ("forget", "edit"):
        return any(id.startswith(word.lower()) for word in others if word for id in rule_ids)
    return command in ("disconnect", "uninstall") and "--dry-run" not in rest


def _writes_verified(program: str, words: list[str]) -> bool:
    return any(
        VERIFIED_RULES in word and (program in ("tee", "sed") or ">" in before[-1:] + word[:2])
        for before, word in zip(["", *words], words, strict=False)
    )


def _commands(script: str) -> list[list[str]]:
    """The words of each simple command, with their quotes still on."""
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(script):
        if token[0] in ";&|\n()`":
            commands.append([])
        else:
            commands[-1].append(token[0])
    return commands


def _without_documents(command: str) -> tuple[str, list[tuple[str, bool]]]:
    """The script, and each here-document with whether the shell expands it."""
    script, documents = [], []
    lines = iter(command.split("\n"))
    for line in lines:
        script.append(line)
        if opening := _HERE.search(line):
            body: list[str] = []
            for inside in lines:
                if inside.strip() == opening[2]:
                    documents.append(("\n".join(body), not opening[1]))
                    break
                body.append(inside)
            else:  # Never closed, so it was something else, such as a shift.
                script += body
    return "\n".join(script), documents


def _expansions(word: str) -> list[str]:
    return [part for quoted in _QUOTED.finditer(word) for part in _substitutions(quoted[2] or "")]


def _substitutions(text: str) -> list[str]:
    text = text.replace("\\`", "").replace("\\$", "")
    return [*text.split("`")[1::2], *(part.partition(")")[0] for part in text.split("$(")[1:])]


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda part: part[1] or part[3] or (part[2] or "").replace('\\"', '"'), word)


def _program(word: str) -> str:
    """`kemory`, for any path to it, and for `kemory.exe`, `kemory@1.0` and `-mkemory`."""
    for spelling in (_unquoted(word), word.strip("'\"")):  # A backslash escapes, or ends a folder.
        name = spelling.replace("\\", "/").removesuffix("/__main__.py").rpartition("/")[2].lower()
        name = re.split(r"[.@\[=]", name.removeprefix("-m"), maxsplit=1)[0]
        if name == "kemory":
            break
    return name
