"""Any edit of any layout: the data is right, other bytes stay, and removal undoes it."""

import copy
import json
import tomllib
from functools import reduce
from io import StringIO
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from kemory.editing.document import open_document

words = st.sampled_from(["a", "b", "c d", "x.y", "é🚀", "no", "1.0", "// #", ",]", '"', "/*"])
scalars = words | st.sampled_from([True, 7, 0.5, "", "C:\\x", "a\n[b]\n", "--env", "\x7f\x85\x1b"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
maps = st.dictionaries(words, values, max_size=4)


def json_text(data, pick):
    def gap():
        return pick(["", "", " ", "\n", "\n\t", "\n\n  ", " // c,\n  ", "/* ] */", " /*\n*/ "])

    def write(value):
        if isinstance(value, dict):
            items = [f"{json.dumps(k)}{gap()}:{gap()}{write(v)}" for k, v in value.items()]
        elif isinstance(value, list):
            items = list(map(write, value))
        else:
            return json.dumps(value)
        body = ",".join(gap() + item + gap() for item in items)
        body += pick(["", ","]) if items else ""
        return ("{%s}" if isinstance(value, dict) else "[%s]") % (body + gap())

    return pick([gap() + write(data), json.dumps(data), json.dumps(data, indent=4)])


def toml_text(data, pick):
    def inline(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{inline(k)} = {inline(v)}" for k, v in value.items()) + " }"
        if isinstance(value, list):
            spread = "[\n" + "".join(f"  {inline(item)}, # c\n" for item in value) + "]"
            return pick([spread, "[" + ",".join(map(inline, value)) + "]"])
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    def table(header, path, value):
        lines, below = [], []
        for key, item in value.items():
            name = ".".join(map(inline, (*path, key)))
            style = pick(["header", "dotted", "inline"])
            tables = isinstance(item, list) and item and all(isinstance(v, dict) for v in item)
            if style == "header" and isinstance(item, dict):
                below += table(f"[{name}]", (*path, key), item)
            elif style == "header" and tables:
                below += [line for v in item for line in table(f"[[{name}]]", (*path, key), v)]
            elif style == "dotted" and isinstance(item, dict) and item:
                lines += [f"{inline(key)}.{inline(k)} = {inline(v)}" for k, v in item.items()]
            else:
                lines.append(f"{inline(key)} = {inline(item)}" + pick(["", " # c", "\n", "\n# c"]))
        implied = below and not lines and not header.startswith("[[") and pick([True, False])
        return ([] if implied else [pick(["", "\n", "# c\n"]) + header]) + lines + below

    return "\n".join(table("", (), data))


def yaml_text(data, pick):
    yaml, out = YAML(typ="safe", pure=True), StringIO()
    # In flow style such a pair is written without braces, as `[a: b]`, and cannot be edited.
    lone_pair = any(
        isinstance(value, dict) and len(value) == 1 and isinstance(path[-1], int)
        for path, value in list(walk(data))[1:]
    )
    yaml.default_flow_style, yaml.width = pick([False, None, not lone_pair]), 10_000
    yaml.indent(**pick([{}, {"mapping": 4, "sequence": 4, "offset": 2}]))
    yaml.dump(json.loads(json.dumps(data).replace("\\n", " ")), out)
    lines = [line + pick(["", "", " # c", "\n", "\n# c"]) for line in out.getvalue().splitlines()]
    return pick(["", "---\n", "# c\n"]) + "\n".join(lines)


WRITERS = {"a.json": json_text, "a.toml": toml_text, "a.yaml": yaml_text}
every_format = pytest.mark.parametrize("name", WRITERS)
quick = settings(max_examples=60)


def draw_file(name, data, random):
    text = WRITERS[name](data, random.choice) + random.choice(["", "\n"])
    raw = (
        random.choice(["", "\ufeff"]) + text.replace("\n", random.choice(["\n", "\r\n"]))
    ).encode()
    return raw, open_document(Path(name), raw)


def walk(data, path=()):
    yield path, data
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from walk(data[key], (*path, key))


def only_inserts(old, new):
    rest = iter(new)
    return all(byte in rest for byte in old)


@every_format
@quick
@given(maps, values, st.randoms(use_true_random=True))
def test_adding_only_inserts_and_removing_undoes_it(name, data, value, random):
    raw, document = draw_file(name, data, random)
    for path, parent in walk(document.data):
        expected = copy.deepcopy(document.data)
        if isinstance(parent, dict):
            key = "ours"
            reduce(getitem, path, expected)[key] = value
            document.set((*path, key), value)
        elif isinstance(parent, list):
            key, item = len(parent), {"ours": value}
            reduce(getitem, path, expected).append(item)
            document.append(path, item)
        else:
            continue
        edited = document.to_bytes()
        assert open_document(Path(name), edited).data == expected
        assert only_inserts(raw, edited)
        if b"\r\n" in raw:
            assert edited.count(b"\n") == edited.count(b"\r\n")
        if name == "a.toml":
            assert tomllib.loads(edited.decode("utf-8-sig")) == expected
        document.set((*path, key), copy.deepcopy(document.get((*path, key))))
        assert document.to_bytes() == edited
        document.remove((*path, key))
        assert document.to_bytes() == raw


@every_format
@quick
@given(maps, values, st.randoms(use_true_random=True))
def test_any_key_can_be_replaced_and_anything_removed(name, data, value, random):
    raw, original = draw_file(name, data, random)
    for path, _ in list(walk(original.data))[1:]:
        document = open_document(Path(name), raw)
        document.remove(path)
        assert only_inserts(document.to_bytes(), raw)
        assert document.data != original.data
        if isinstance(path[-1], str):
            document, expected = open_document(Path(name), raw), copy.deepcopy(original.data)
            reduce(getitem, path[:-1], expected)[path[-1]] = value
            document.set(path, value)
            assert open_document(Path(name), document.to_bytes()).data == expected


@quick
@given(maps, values, st.sampled_from([None, 2, "\t"]))
def test_strict_json_stays_strict(data, value, indent):
    document = open_document(Path("a.json"), json.dumps(data, indent=indent).encode())
    document.set(("ours", "entry"), value)
    assert json.loads(document.to_bytes()) == data | {"ours": {"entry": value}}
