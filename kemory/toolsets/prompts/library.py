"""Reading the shipped prompts and the user's. Clients list them at start: this is the fast lane."""

import os

from kemory import paths, reading, text
from kemory.errors import UsageError
from kemory.vault.interface import Json

ARGUMENT = "topic"
MAX_BYTES = 64_000
_FIELDS = ("description", "argument-hint", "recall")
_SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")


class Prompt:
    def __init__(self, name: str, fields: dict[str, str], body: str) -> None:
        self.name = name
        self.body = body
        self.description = text.one_line(fields.get("description") or body.split("\n")[0], 200)
        self.hint = text.one_line(fields.get("argument-hint") or "What it is about.", 200)
        self.recall = fields.get("recall", "")

    def describe(self) -> Json:
        argument = {"name": ARGUMENT, "description": self.hint, "required": False}
        return {"name": self.name, "description": self.description, "arguments": [argument]}


def shipped() -> dict[str, Prompt]:
    return _read_folder(_SHIPPED)[0]


def users() -> tuple[dict[str, Prompt], dict[str, str]]:
    """The user's prompts by name, and what is wrong with each file that was left out."""
    return _read_folder(paths.state("prompts"))


def on_this_machine() -> dict[str, Prompt]:
    return shipped() | users()[0]


def _read_folder(folder: str) -> tuple[dict[str, Prompt], dict[str, str]]:
    prompts: dict[str, Prompt] = {}
    faults: dict[str, str] = {}
    try:
        files = sorted(os.listdir(folder))
    except FileNotFoundError:
        files = []
    except OSError as error:
        return {}, {folder: f"{error.strerror}."}
    for file in files:
        stem, suffix = os.path.splitext(file.lower())
        if suffix != ".md" or stem.startswith("."):
            continue
        name, path = "-".join(stem.split()), os.path.join(folder, file)
        try:
            if name in prompts:
                raise UsageError(f"Another file is the prompt {name} already.")
            prompts[name] = _read(name, path)
        except UsageError as error:
            faults[path] = str(error)
        except OSError as error:
            faults[path] = f"{error.strerror}."
    return prompts, faults


def _read(name: str, path: str) -> Prompt:
    if not (len(name) <= 64 and name.replace("-", "").replace("_", "").isalnum()):
        raise UsageError("Its name may have up to 64 letters, digits, hyphens and underscores.")
    if not os.path.isfile(path):
        raise UsageError("It is not a regular file.")
    try:
        fields, body = _split(text.well_formed(reading.text(path, MAX_BYTES)).strip())
    except ValueError as error:
        raise UsageError(f"{error}.") from None
    if not body:
        raise UsageError("It has no text.")
    return Prompt(name, fields, body)


def _split(source: str) -> tuple[dict[str, str], str]:
    """Front matter is read as `name: text`, since a YAML library is too slow an import."""
    lines = source.split("\n")
    fences = [at for at, line in enumerate(lines) if line.rstrip() == "---"]
    if fences[:1] != [0]:
        return {}, source
    if len(fences) < 2:
        raise UsageError("Its front matter has no closing `---`.")
    values: dict[str, str] = {}
    field = ""
    for number, line in enumerate(lines[1 : fences[1]], 2):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if field and line[0] in " \t-":
            values[field] += " " + line.strip()
        elif ":" in line:
            field, _, value = line.partition(":")
            field = field.strip().lower()
            values[field] = "" if value.strip().rstrip("+-") in (">", "|") else value
        else:
            raise UsageError(f"Line {number} of its front matter is not `name: text`.")
    fields = {name: _unquoted(values[name].strip()) for name in _FIELDS if name in values}
    return fields, "\n".join(lines[fences[1] + 1 :]).strip()


def _unquoted(value: str) -> str:
    for quote, escaped in (('"', '\\"'), ("'", "''")):
        if len(value) > 1 and value[0] == value[-1] == quote:
            return value[1:-1].replace(escaped, quote)
    return value
