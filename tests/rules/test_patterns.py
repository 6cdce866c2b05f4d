import random
import re

import pytest

from kemory.toolsets.rules import automaton, matching, proof

ATOMS = [*"abkAé .", r"\s", r"\w", r"\W", r"\d", "[^a]", "[a-k]", r"\n", "ab"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", "(?<=a)", r"(?<!\wb)", r"(?<=\b.)"]


def pattern(choose, depth):
    if not depth:
        return choose(choose([ATOMS, ATOMS, ANCHORS]))
    one, other = pattern(choose, depth - 1), pattern(choose, choose(range(depth)))
    repeat = choose(["*", "+", "?", "*?", "{2}", "{1,3}", "{2,}"])
    group = choose(["?=", "?!", "?i:", "?-i:", "?m:", "?s:"])
    return choose(
        [one + other, other + one, f"({one}|{other})", f"(?:{one}){repeat}", f"({group}{one})"]
    )


def test_the_automaton_and_its_literals_agree_with_re():
    chance = random.Random(7)
    for _ in range(600):
        source = chance.choice(["", "", "(?i)", "(?m)", "(?a)"]) + pattern(chance.choice, 3)
        machine = automaton.compile_pattern(source)
        rule = {"deny": source, "needs": proof.required_literals(source)}
        for _ in range(6):
            text = "".join(chance.choices("aabbAké\u212a1 \n", k=chance.randint(1, 7)))
            expected = bool(re.search(source, text))
            assert machine.search(text) == expected, (source, text)
        assert bool(matching._first([rule], [text])) == expected, (source, text)


@pytest.mark.parametrize("source", [r"(a+)+$", r"a.*a.*a.*b", r"(?=.*b)a", r"(a|aa)*c"])
def test_what_makes_re_backtrack_for_ever_ends(source):
    assert not automaton.compile_pattern(source).search("a" * 50_000 + "!")


def test_a_search_goes_on_when_its_states_are_dropped(monkeypatch):
    monkeypatch.setattr(automaton, "_MAX_STATES", 20)
    text = "".join(random.Random(1).choices("ab", k=500))
    machine = automaton.compile_pattern("a[ab]{8}c")
    assert machine.search(text + "abbbbbbbbc")
    assert not machine.search(text + "baaaaaaaac")


@pytest.mark.parametrize(
    ("deny", "bad", "good"),
    [
        (r"rm\s+-rf\s+/", "sudo rm  -rf /", "rm -rf build"),
        (r"\bnpm (i|install)\b", "cd a && npm i x", "pnpm install"),
        (r"(?i)drop\s+table", "psql -c 'DROP TABLE x'", "drop it"),
        (r"--password=\S+", "mysql --password=x", "mysql -p"),
    ],
)
def test_ordinary_patterns_are_accepted(enforce, blocks, deny, bad, good):
    rule = enforce("--deny", deny, "--must-fail", bad, "--must-pass", good)
    assert (rule["deny"], rule["must_pass"]) == (deny, [good])
    assert blocks(bad)
    assert not blocks(good)


@pytest.mark.parametrize(
    ("deny", "reason"),
    [
        (r"(a)\1", "back-reference"),
        ("a*+", "possessive"),
        ("(", "not a regular expression"),
        ("(a{999}){999}", "too large"),
        ("(){999999999}a", "too large"),
        ("c", 'does not match "aa"'),
        ("a|b", 'matches "b"'),
    ],
)
def test_a_refusal_says_why(cli, deny, reason):
    options = ("--deny", deny, "--must-fail", "aa", "--must-pass", "b")
    assert reason in cli("rules", "add", "No", *options, status=2)["error"]["message"]
    assert cli("rules", "list")["items"] == []
