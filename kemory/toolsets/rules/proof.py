"""Proving a rule's pattern against its examples."""

from kemory import text
from kemory.errors import UsageError
from kemory.toolsets.rules import automaton, matching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kemory.vault.interface import Json


def prove(rule: Json) -> None:
    if not rule["deny"]:
        if rule["must_fail"] or rule["must_pass"]:
            raise UsageError("Examples need a deny pattern. Give one, or leave them out.")
        return
    if not rule["deny"].isprintable():
        raise UsageError("The pattern has a character that cannot be shown. Escape it, as in \\n.")
    machine = automaton.compile_pattern(rule["deny"])
    if not (rule["must_fail"] and rule["must_pass"]):
        raise UsageError("A deny pattern needs an example that must fail and one that must pass.")
    spell = matching.path_spellings if rule["on"] == "path" else matching.command_spellings
    faults = [
        f'it {verb} "{text.one_line(example, 200)}", which {name.replace("_", " ")}'
        for name, verb in (("must_fail", "does not match"), ("must_pass", "matches"))
        for example in rule[name]
        if any(map(machine.search, spell(example))) != (name == "must_fail")
    ]
    if faults:
        raise UsageError(f"The pattern is wrong: {'; '.join(faults)}. Correct it and try again.")


def required_literals(pattern: str) -> list[list[str]]:
    """Lower-case texts, the rarest first. Every match holds one from each list."""
    return _needs(automaton.parse(pattern))[:4]


def _needs(items: Any) -> list[list[str]]:
    needs, run = [], ""
    for operator, value in [*items, ("END", items)]:
        name = str(operator)
        if name == "LITERAL" and value < 128:
            run += chr(value).lower()
            continue
        needs += [[run]] if run else []
        run = ""
        if name == "SUBPATTERN" or (name.endswith("_REPEAT") and value[0]):
            needs += _needs(value[-1])
        elif name == "ASSERT":
            needs += _needs(value[1])
        elif name == "BRANCH" and all(branches := [_needs(branch) for branch in value[1]]):
            needs.append([literal for branch in branches for literal in branch[0]])
    return sorted(needs, key=lambda choices: -min(map(len, choices)))
