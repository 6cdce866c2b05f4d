"""Markdown notes as rows: one for each paragraph or list item, led by its headings."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kemory.errors import UsageError
from kemory.toolsets.importing.readers import Rows
from kemory.vault.interface import Json

MAX_CHARACTERS = 10_000_000
_MAX_FRONT_MATTER = 20_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=(?:#.*\n|\n)*[\w-]+:)((?s:.*?))\n---[ \t]*(?:\n|\Z)")
_BULLET = re.compile(r"\s*(?:[-+*]|\d+[.)])\s*")
_COMMENTS = re.compile(r"(?s)(?:\s*<!--(?:(?!-->).)*-->)+\s*")
_FIELDS = ("namespace", "session_id", "occurred_at", "content_type", "tags")


@dataclass
class _Note:
    line: int
    context: list[str]
    text: str


def rows(document: str) -> Rows:
    fields: Json = {}
    if front := _FRONT_MATTER.match(document):
        fields = _front_matter(front[1])
        document = "\n" * front[0].count("\n") + document[front.end() :]
    title = fields.get("metadata", {}).get("title")
    for note in _notes(document):
        context = dict.fromkeys([title, *note.context] if isinstance(title, str) else note.context)
        lead = " > ".join(filter(None, (name.rstrip(":") for name in context)))
        gap = "\n" if note.text.startswith(("```", "~~~", "|", ">", "    ")) else " "
        content = f"{lead}:{gap}{note.text}" if lead else note.text
        yield f"Line {note.line:,}", fields | {"content": content}


def _front_matter(source: str) -> Json:
    if len(source) > _MAX_FRONT_MATTER:
        raise UsageError(f"Its front matter is longer than {_MAX_FRONT_MATTER:,} characters.")
    yaml = YAML(typ="base")  # Every value stays the text that was typed.
    try:
        if any(type(event).__name__ == "AliasEvent" for event in yaml.parse(source)):
            raise UsageError("Its front matter has a YAML alias. Write the value out.")
        given = {str(name).lower(): value for name, value in yaml.load(source).items() if value}
    except YAMLError, AttributeError, RecursionError:
        raise UsageError("Its front matter is not valid YAML. Quote values with a colon.") from None
    if "date" in given:
        given.setdefault("occurred_at", given.pop("date"))
    fields = {name: given.pop(name) for name in _FIELDS if name in given}
    return fields | {"metadata": given}


def _notes(document: str) -> Iterator[_Note]:
    lines = document.split("\n")
    tokens = MarkdownIt().enable("table").disable(["inline", "reference"]).parse(document)
    headings: dict[str, _Note] = {}  # By tag, h1 to h6.
    section: list[SyntaxTreeNode] = []
    for block in [*SyntaxTreeNode(tokens).children, None]:
        if block and block.type != "heading":
            section.append(block)
            continue
        found = _in_section(section, [heading.text for heading in headings.values()], lines)
        tag = block.tag if block else ""
        if headings and not found and tag <= max(headings):
            found = [headings[max(headings)]]  # With nothing under it, it is the note.
        yield from (note for note in found if note.text)
        if block:
            headings = {above: note for above, note in headings.items() if above < tag}
            context = [heading.text for heading in headings.values()]
            headings[tag] = _Note(_span(block)[0] + 1, context, block.children[0].content)
            section = []


def _in_section(blocks: list[SyntaxTreeNode], context: list[str], lines: list[str]) -> list[_Note]:
    notes: list[_Note] = []
    previous = ""
    for block in blocks:
        start, end = _span(block)
        source = "\n".join(lines[start:end]).rstrip()
        is_introduced = previous == "paragraph" and notes[-1].text.rstrip("*_").endswith(":")
        if block.type == "hr" or _COMMENTS.fullmatch(source):
            previous = ""
            continue
        if block.type.endswith("_list"):
            lead = [notes.pop().text] if is_introduced else []
            notes += [_item(item, [*context, *lead], lines) for item in block.children]
        elif is_introduced or (previous and block.type in ("fence", "code_block")):
            notes[-1].text += f"\n\n{source}"
        else:
            notes.append(_Note(start + 1, context, source))
        previous = block.type
    return notes


def _item(item: SyntaxTreeNode, context: list[str], lines: list[str]) -> _Note:
    """With whatever is nested in it."""
    start, end = _span(item)
    first = _BULLET.sub("", lines[start], count=1)
    rest = textwrap.dedent("\n".join(lines[start + 1 : end]))
    return _Note(start + 1, context, f"{first}\n{rest}".strip())


def _span(block: SyntaxTreeNode) -> tuple[int, int]:
    return block.map or (0, 0)
