import re
from pathlib import Path

import pytest

from kemory.flags import take_global
from scripts import command_reference
from tests import examples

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


def unknown_word(arguments, commands):
    """The first word that is no command or flag where it stands."""
    path, words = "kemory", iter(take_global(arguments)[1])
    for word in words:
        command = commands[path]
        if word == "--":
            break
        if word.startswith("-") and word not in ("-", "--help"):
            flags = {flag: p for p in command.params for flag in (*p.opts, *p.secondary_opts)}
            if not (option := flags.get(word.split("=")[0])):
                return word
            if not option.is_flag and "=" not in word:
                next(words, None)
        elif hasattr(command, "commands") and word != "--help":
            path += f" {word}"
            if path not in commands:
                return word
    return None


@pytest.fixture(scope="module")
def commands():
    return dict(command_reference.commands())


def test_examples_name_only_commands_and_flags_that_exist(commands):
    """tests/real/test_examples.py runs those that need no network."""
    lines = [line for page in examples.PAGES for line in examples.lines(page)]
    assert len(lines) > 50
    assert [line for line in lines if unknown_word(examples.arguments(line), commands)] == []


@pytest.mark.parametrize("wrong", ["recal", "journal decided", "ls --limit 3 --newest"])
def test_a_wrong_example_would_be_noticed(commands, wrong):
    assert unknown_word(wrong.split(), commands) == wrong.split()[-1]
