"""`stats memories`: which memories come first, and the totals."""

from contextlib import closing

import pytest

from kemory.auth import environments
from kemory.vault import open_vault


@pytest.fixture
def used():
    with closing(open_vault(environments.choose())) as vault:
        stored = {name: vault.store({"content": name}) for name in "abcdef"}
        for name in "bbbeaff":
            vault.note_recall("cli", [stored[name]], matched=True)
        vault.forget(stored["f"]["memory_id"])
        for name, rating in [("c", "up"), ("a", "down"), ("a", "down"), ("d", "down")]:
            vault.rate(stored[name]["memory_id"], rating, f"{name} is {rating}")


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("", "beadc"),
        ("--limit 2", "be"),
        ("--limit 4", "bead"),
        ("--sort age", "abcde"),
        ("--sort rating", "cebda"),
        ("--never-recalled --limit 2", "cd"),
        ("--rated-down", "ad"),
    ],
)
def test_order_and_totals(used, kemory, options, order):
    found = kemory.json("stats", "memories", *options.split())
    assert "".join(row["preview"] for row in found["rows"]) == order
    totals = ("total_memories", "never_recalled", "rated_down_total", "rated_total")
    assert [found[name] for name in totals] == [5, 2, 2, 3]
    for row in found["rows"]:
        name = row["preview"]
        assert row["recalls"] == "bbbea".count(name)
        assert bool(row["last_recalled_at"]) == (name in "bea")
        reasons = {"a": "a is down", "c": "c is up", "d": "d is down"}
        assert row["last_rating_reason"] == reasons.get(name)
