import re
from pathlib import Path

from scripts import command_reference

ROOT = Path(__file__).parents[1]


def test_the_command_reference_matches_the_help():
    written = command_reference.PAGE.read_text(encoding="utf-8")
    assert written == command_reference.page(), "Run `make docs`."


def test_every_command_and_option_has_help():
    bare = []
    for path, command in command_reference.commands():
        if not command.help:
            bare.append(path)
        bare += [f"{path}: {p.name}" for p in command_reference.parameters(command) if not p.help]
    assert bare == []


def test_links_between_pages_lead_somewhere():
    broken = [
        f"{page.name}: {target}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []
