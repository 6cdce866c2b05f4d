"""The flags that every command takes in any position, read before the command is."""

import os

from kemory.errors import UsageError

_SWITCHES = {"-q": "quiet", "--quiet": "quiet", "--no-color": "no-color"}
_WITH_VALUE = ("env", "output", "home")


def take_global(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """The global flags by name, and the other arguments. `--home` takes effect here."""
    flags, rest = take(arguments, _WITH_VALUE, _SWITCHES)
    if flags.get("home"):
        os.environ["KEMORY_HOME"] = os.path.abspath(os.path.expanduser(flags["home"]))
    return flags, rest


def take(
    arguments: list[str], with_value: tuple[str, ...], switches: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Pick out `--name value`, `--name=value` and switches, up to a `--`."""
    flags: dict[str, str] = {}
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif word in switches:
            flags[switches[word]] = "1"
        elif name.startswith("--") and name[2:] in with_value:
            given = value if equals else next(words, None)
            if given is None:
                raise UsageError(f"{name} needs a value.")
            flags[name[2:]] = given
        else:
            rest.append(word)
    return flags, rest
