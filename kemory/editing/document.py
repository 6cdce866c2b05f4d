"""One interface for editing JSONC, TOML and YAML while keeping every other byte."""

from pathlib import Path

from kemory.editing.base import MAX_BYTES, BadFile, Document, KeyPath

__all__ = ["BadFile", "Document", "KeyPath", "open_document", "read_document"]


def read_document(path: Path) -> Document:
    """What is at `path`, read no further than it takes to tell that it is too large."""
    if not path.is_file():
        return open_document(path, b"")
    with path.open("rb") as file:
        return open_document(path, file.read(MAX_BYTES + 1))


def open_document(path: Path, raw: bytes) -> Document:
    """`raw` in the format that the suffix of `path` names. With no data, it is an empty map."""
    suffix = path.suffix.lower()
    if suffix == ".toml":
        from kemory.editing.toml import TomlDocument

        return TomlDocument(path, raw)
    if suffix in (".yaml", ".yml"):
        from kemory.editing.yaml import YamlDocument

        return YamlDocument(path, raw)
    from kemory.editing.jsonc import JsoncDocument

    return JsoncDocument(path, raw)
