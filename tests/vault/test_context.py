from contextlib import closing

import pytest

from kemory.auth.environments import BUILT_IN
from kemory.vault import open_vault
from tests.bridge.client import Bridge


def store(texts, **fields):
    with closing(open_vault(BUILT_IN["embedded"])) as vault:
        for content in texts:
            vault.store({"content": content, **fields})


def test_context_is_the_brief_and_only_real_use_is_counted(kemory, chat):
    store(["Uses tabs. [b]記憶[/b]"])
    shown = kemory("context")
    assert kemory.json("stats")["recalls"] == 0
    assert shown.stdout == chat().start() + "\n"
    assert f"{len(shown.stdout) - 1} characters, about" in shown.stderr
    store(["Deploys on Fridays."])
    with Bridge() as bridge:
        bridge.data("recall_memory", query="tabs", limit=1)
        bridge.data("recall_memory", query="zebra")
    stats = kemory.json("stats")
    assert (stats["recalls"], stats["empty_recalls"]) == (3, 1)
    assert [row["recalls"] for row in kemory.json("stats", "memories")["rows"]] == [2, 0]


@pytest.mark.parametrize(("pins", "filler"), [(20, "word "), (90, "word "), (30, "記憶")])
def test_every_pin_makes_the_brief(chat, pins, filler):
    store([f"pin{n}. {filler * 500}" for n in range(pins)], pinned=True)
    store([f"later {n}" for n in range(70)])
    brief = chat().start()
    assert all(f"pin{n}." in brief for n in range(pins)) and len(brief.encode()) <= 9500


def test_a_long_pin_is_whole_and_too_many_are_told_of(kemory):
    store(["word " * 300 + "the end"], pinned=True)
    assert "the end" in kemory("context").stdout
    store([f"{n} {'word ' * 20}" for n in range(210)], pinned=True)
    shown = kemory("context")
    assert "More is pinned" in shown.stdout and "--unpin" in shown.stderr
