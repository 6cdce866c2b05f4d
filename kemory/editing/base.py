"""What an edit means for the data. Each format says only what it means for the text."""

from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kemory.errors import KemoryError

KeyPath = tuple[str | int, ...]

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
ABSENT: Any = object()
_COMMENT_MARKS = ("#", "//", "/*")


class BadFile(KemoryError):
    """A file that cannot be edited safely, and is left alone."""

    code = "bad_file"


def refusal(path: Path, reason: str, step: str = "Fix that and try again.") -> BadFile:
    return BadFile(f"{path} was left alone: {reason}. {step}")


class Document(ABC):
    """A config file in memory. An edit is parsed back; one that fails changes nothing."""

    max_bytes = MAX_BYTES

    def __init__(self, path: Path, raw: bytes) -> None:
        self.path = path
        if len(raw) > self.max_bytes:
            raise refusal(path, f"it is larger than {self.max_bytes / 2**20:g} MB")
        self._bom = BOM_UTF8 if raw.startswith(BOM_UTF8) else b""
        try:
            self._text = raw.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise refusal(path, f"line {line} is not UTF-8") from error
        self._newline = "\r\n" if self._text.endswith("\r", 0, self._text.find("\n")) else "\n"
        with self._refusing():
            self._data, self._layout = self._parse(self._text)
            if not isinstance(self._data, dict):
                raise ValueError("the top level is not a map")
            _check_depth(self._data)

    @property
    def data(self) -> Any:
        """The current data. Edits never alter what was handed out, and nor should callers."""
        return self._data

    def get(self, path: KeyPath) -> Any:
        value = lookup(self._data, path)
        return None if value is ABSENT else value

    def set(self, path: KeyPath, value: Any) -> None:
        """Put `value` at `path`, creating parents. Within a map, only what differs is touched."""
        with self._transaction():
            old = lookup(self._data, path)
            if same(old, value):
                return
            if isinstance(old, dict) and isinstance(value, dict) and value:
                for key, item in value.items():
                    self.set((*path, key), item)
                for key in old.keys() - value.keys():
                    self.remove((*path, key))
                return
            while (parent := self.get(path[:-1])) is None and isinstance(path[-1], str):
                path, value = path[:-1], {path[-1]: value}
            exists = lookup(self._data, path) is not ABSENT
            if not exists and isinstance(path[-1], int):
                raise ValueError(f"there is no {dotted(path)}")
            if not exists and not isinstance(parent, dict):
                raise ValueError(f"{dotted(path[:-1])} is not a map")
            self._write(
                self._replace(path, value) if exists else self._add(path, value), path, value
            )

    def append(self, path: KeyPath, value: Any) -> None:
        """Add to the list at `path`, which is created if it is missing."""
        with self._transaction():
            items = self.get(path)
            if items is None:
                self.set(path, [value])
            elif isinstance(items, list):
                path = (*path, len(items))
                self._write(self._add(path, value), path, value)
            else:
                raise ValueError(f"{dotted(path)} is not a list")

    def remove(self, path: KeyPath) -> None:
        """Delete a key or a list item, if it is there.

        As only text is deleted, a parent that had no text of its own goes with its last item
        (TOML), and a block that loses its last item becomes null (YAML).
        """
        if lookup(self._data, path) is not ABSENT:
            with self._transaction():
                self._write(self._delete(path), path, ABSENT)

    def prune(self, path: KeyPath) -> None:
        """Remove what is at `path` if it is empty, then each parent that this leaves empty.

        One that holds a comment, such as a server that was turned off, is not empty.
        """
        while path and self.get(path) in (None, {}, []):
            if lookup(self._data, path) is not ABSENT:
                with self._transaction():
                    text = self._delete(path)
                    if any(text.count(mark) < self._text.count(mark) for mark in _COMMENT_MARKS):
                        return
                    self._write(text, path, ABSENT)
            path = path[:-1]

    def to_bytes(self) -> bytes:
        with self._refusing():
            return self._bom + self._text.encode()

    @abstractmethod
    def _parse(self, text: str) -> tuple[Any, Any]:
        """The data, and the format's own notes on where it lies. Raises ValueError."""

    @abstractmethod
    def _add(self, path: KeyPath, value: Any) -> str:
        """The text with a new key, or a new last item, in a parent that exists."""

    @abstractmethod
    def _replace(self, path: KeyPath, value: Any) -> str:
        """The text with another value in place of one that exists."""

    @abstractmethod
    def _delete(self, path: KeyPath) -> str:
        """The text without a key or item that exists."""

    def _without(self, path: KeyPath) -> Iterator[Any]:
        """Each form that the data may rightly take once `path` is deleted."""
        yield changed(self._data, path, ABSENT)

    def _write(self, text: str, path: KeyPath, value: Any) -> None:
        expected = self._without(path) if value is ABSENT else [changed(self._data, path, value)]
        problem = ValueError(f"{dotted(path)} cannot be edited without changing other settings")
        try:
            data, layout = self._parse(text)
        except ValueError as error:
            raise problem from error
        if not any(same(data, form) for form in expected):
            raise problem
        self._text, self._data, self._layout = text, data, layout

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except RecursionError as error:
            raise refusal(self.path, TOO_DEEP) from error
        except ValueError as error:
            raise refusal(self.path, str(error)) from error

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        before = self._text, self._data, self._layout
        try:
            with self._refusing():
                yield
        except BadFile:
            self._text, self._data, self._layout = before
            raise


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def lookup(data: Any, path: KeyPath) -> Any:
    for key in path:
        in_list = isinstance(data, list) and isinstance(key, int) and 0 <= key < len(data)
        if not in_list and not (isinstance(data, dict) and key in data):
            return ABSENT
        data = data[key]
    return data


def changed(data: Any, path: KeyPath, value: Any) -> Any:
    """`data` with `value` at `path`, sharing every part that stays as it was."""
    if not path:
        return value
    key, copy = path[0], data.copy()
    if len(path) > 1:
        copy[key] = changed(data[key], path[1:], value)
    elif value is ABSENT:
        del copy[key]
    elif isinstance(copy, list) and key == len(copy):
        copy.append(value)
    else:
        copy[key] = value
    return copy


def same(a: Any, b: Any) -> bool:
    """Equality in which true is not 1, and NaN is NaN."""
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(value, b[key]) for key, value in a.items())
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b, strict=True))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b or (a != a and b != b))


def _check_depth(data: Any) -> None:
    level, containers = [data], (dict, list)
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in containers
        ]
    if level:
        raise ValueError(TOO_DEEP)
