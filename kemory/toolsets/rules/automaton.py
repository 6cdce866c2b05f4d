"""Searching with a Python regular expression in linear time.

`re` backtracks, which is quadratic on patterns as plain as `git.*--force`. So `re` only parses the
pattern and tests single characters, and the search is a DFA whose states are made as they are met.
A lookaround is one more pass, which marks the positions at which it holds.
"""

import re
from itertools import accumulate, chain, islice
from operator import attrgetter, getitem
from re import _compiler, _parser  # type: ignore[attr-defined]

from kemory.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

MAX_NODES = 2000
_MAX_STATES = 5000
_STRIDE = 1 << 14  # Between strides, other threads get their turn: the hook's deadline is one.
_ACCEPT = 0
_REFUSED = {
    "GROUPREF": "a back-reference, such as \\1",
    "GROUPREF_EXISTS": "a conditional group, (?(1)…)",
    "ATOMIC_GROUP": "an atomic group, (?>…)",
    "POSSESSIVE_REPEAT": "a possessive repeat, such as *+",
}


def parse(pattern: str, flags: int = 0) -> Any:
    try:
        return _parser.parse(pattern, flags)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise UsageError(f"The pattern is not a regular expression: {error}.") from error


def compile_pattern(pattern: str, flags: int = 0) -> Automaton:
    tree = parse(pattern, flags)
    try:
        return Automaton(tree, tree.state.flags, iter(range(MAX_NODES)))
    except RecursionError:
        raise UsageError("The pattern nests too deeply. Split it into several rules.") from None


class _State(dict["Any", "_State"]):
    """Maps each symbol that it has met to the next state."""

    __slots__ = ("automaton", "last", "matched", "nodes")

    def __init__(self, owner: Automaton, nodes: frozenset[int], last: str, matched: bool) -> None:
        self.automaton, self.nodes, self.last, self.matched = owner, nodes, last, matched

    def __missing__(self, symbol: Any) -> _State:
        char, *marks = symbol if isinstance(symbol, tuple) else (symbol,)
        self[symbol] = following = self.automaton.step(self, char, marks)
        return following


class Automaton:
    def __init__(self, tree: Any, flags: int, room: Iterator[int], backward: bool = False) -> None:
        self._room, self._backward = room, backward
        self._nodes: list[tuple[str, Any, list[int]]] = [("accept", None, [])]
        self._markers: list[Callable[[str], list[bool]]] = []
        self._states: dict[tuple[frozenset[int], str, bool], _State] = {}
        self._start = self._sequence(tree, flags, _ACCEPT)

    def search(self, text: str) -> bool:
        return any(True in stride for stride in self._scan(text))

    def marks(self, text: str) -> list[bool]:
        """For each position, whether a match ends there; read backward, whether one starts."""
        found = list(chain.from_iterable(self._scan(text)))
        return found[::-1] if self._backward else found

    def _scan(self, text: str) -> Iterator[list[bool]]:
        order = -1 if self._backward else 1
        symbols: Iterator[Any] = chain(text[::order], [""])
        if self._markers:
            symbols = zip(symbols, *(mark(text)[::order] for mark in self._markers), strict=True)
        state = self._state(frozenset(), "", False)
        while states := list(accumulate(islice(symbols, _STRIDE), getitem, initial=state))[1:]:
            state = states[-1]
            yield list(map(attrgetter("matched"), states))

    def step(self, state: _State, char: str, marks: list[bool]) -> _State:
        before, after = (char, state.last) if self._backward else (state.last, char)
        waiting, seen, reached = [self._start, *state.nodes], set(), set()
        while waiting:
            if (index := waiting.pop()) in seen:
                continue
            seen.add(index)
            kind, test, following = self._nodes[index]
            if kind == "char":
                if char and test(char):
                    reached.update(following)
            elif kind != "if" or test(before, after, marks):
                waiting += following
        return self._state(frozenset(reached), _typical(char), _ACCEPT in seen)

    def _state(self, *key: Any) -> _State:
        if len(self._states) > _MAX_STATES:
            for state in self._states.values():
                state.clear()
            self._states.clear()
        if key not in self._states:
            self._states[key] = _State(self, *key)
        return self._states[key]

    def _add(self, kind: str, test: Any, following: list[int]) -> int:
        self._take_room()
        self._nodes.append((kind, test, following))
        return len(self._nodes) - 1

    def _take_room(self) -> None:
        if next(self._room, None) is None:
            raise UsageError(
                f"The pattern is too large: over {MAX_NODES:,} steps. "
                "Use * or + in place of a large {count}."
            )

    def _sequence(self, items: Iterable[Any], flags: int, then: int) -> int:
        """Builds from the end, and returns the node to start at."""
        for operator, value in list(items)[:: 1 if self._backward else -1]:
            then = self._item(operator, value, flags, then)
        return then

    def _item(self, operator: Any, value: Any, flags: int, then: int) -> int:
        name = str(operator)
        if name in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
            return self._add("char", _char_test(operator, value, flags), [then])
        if name == "SUBPATTERN":
            return self._sequence(value[3], _compiler._combine_flags(flags, *value[1:3]), then)
        if name == "BRANCH":
            return self._add("fork", None, [self._sequence(one, flags, then) for one in value[1]])
        if name in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._repeat(value, flags, then)
        if name == "FAILURE":
            return self._add("fork", None, [])
        if name in ("ASSERT", "ASSERT_NOT"):
            inner = Automaton(value[1], flags, self._room, backward=value[0] > 0)
            return self._marked(inner.marks, name == "ASSERT", then)
        if name != "AT":
            feature = _REFUSED.get(name, name)
            raise UsageError(f"The pattern has {feature}, which rules do not allow. Spell it out.")
        if str(value) == "AT_END" and not flags & re.MULTILINE:
            return self._marked(_ends, True, then)
        return self._add("if", _anchor_test(str(value), flags), [then])

    def _repeat(self, value: Any, flags: int, then: int) -> int:
        least, most, body = value
        start = then
        if most == _parser.MAXREPEAT:
            choices = [then]
            start = self._add("fork", None, choices)
            choices.append(self._sequence(body, flags, start))
        else:
            for _ in range(most - least):
                start = self._add("fork", None, [self._sequence(body, flags, start), then])
        for _ in range(least):
            self._take_room()  # The body may be empty.
            start = self._sequence(body, flags, start)
        return start

    def _marked(self, marker: Callable[[str], list[bool]], wanted: bool, then: int) -> int:
        if marker not in self._markers:
            self._markers.append(marker)
        at = self._markers.index(marker)
        return self._add("if", lambda before, after, marks: marks[at] == wanted, [then])


def _ends(text: str) -> list[bool]:
    """`$` holds at the end, and before a last line break."""
    return [False] * (len(text) - 1) + [text.endswith("\n")] * bool(text) + [True]


def _char_test(operator: Any, value: Any, flags: int) -> Callable[[str], object]:
    if str(operator) == "LITERAL" and not flags & re.IGNORECASE:
        return chr(value).__eq__
    alone = _parser.SubPattern(_parser.State(), [(operator, value)])
    compiled: re.Pattern[str] = _compiler.compile(alone, flags)
    return compiled.match


def _anchor_test(name: str, flags: int) -> Callable[[str, str, list[bool]], bool]:
    edge = ("", "\n") if flags & re.MULTILINE and not name.endswith("STRING") else ("",)
    if name.startswith("AT_BEGINNING"):
        return lambda before, after, marks: before in edge
    if name.startswith("AT_END"):
        return lambda before, after, marks: after in edge
    word = ("a",) if flags & re.ASCII else ("a", "é")
    wanted = name == "AT_BOUNDARY"
    return lambda before, after, marks: (
        ((_typical(before) in word) != (_typical(after) in word)) == wanted
    )


def _typical(char: str) -> str:
    """One character for all those that no anchor tells apart."""
    if char.isalnum() or char == "_":
        return "a" if char.isascii() else "é"
    return char if char in ("", "\n") else " "
