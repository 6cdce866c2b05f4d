from pathlib import Path

import pytest

from kemory.editing.document import BadFile, open_document

ENTRY = {"cmd": "k"}


def load(suffix, text):
    return open_document(Path(f"config.{suffix}"), text.encode())


def without_marked(text):
    return "".join(part.partition("«")[0] for part in text.split("»"))


def with_marked(text):
    return text.replace("«", "").replace("»", "")


# «Guillemets» mark what setting `mcp.k` must insert, and what removing it must take away.
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '{"mcp":{"a":1e6«,"k":{"cmd":"k"}»}}'),
        ("json", '{ "mcp": { "a": 0.50«, "k": {"cmd": "k"}» } }'),
        ("json", '{\n\t"mcp": {«\n\t\t"k": {\n\t\t\t"cmd": "k"\n\t\t}\n\t»}\n}'),
        (
            "json",
            '\ufeff{\r\n "a": 1«,» // a\r\n«'
            ' "mcp": {\r\n  "k": {\r\n   "cmd": "k"\r\n  }\r\n }\r\n»}',
        ),
        ("json", '{\n "mcp": {\n  "a": ",]",«\n  "k": {\n   "cmd": "k"\n  },»\n },\n}\n'),
        ("json", '{\n "mcp": {\n  // none«\n  "k": {\n   "cmd": "k"\n  }»\n }\n}\n'),
        ("toml", '«[mcp.k]\ncmd = "k"\n»'),
        ("toml", '[mcp.a]\nx = 1_0\n# y = 2\n«\n[mcp.k]\ncmd = "k"\n»\n# Looks\n[tui]\n'),
        ("toml", 'mcp = { a = 1«, k = { cmd = "k" }» }\n'),
        ("toml", 'mcp = {\n  a = 1,«\n  k = { cmd = "k" },»\n}\n'),
        ("toml", 'mcp.a.x = 1 # last«\nmcp.k = { cmd = "k" }»'),
        ("toml", 'help = """\n[mcp.k]\n"""""\nat = 1979-05-27 07:32:00\n«\n[mcp.k]\ncmd = "k"\n»'),
        ("toml", '["mcp".\'a\']\r\n«\r\n[mcp.k]\r\ncmd = "k"\r\n»'),
        ("yaml", "# Nothing yet\n«mcp:\n  k:\n    cmd: k\n»"),
        ("yaml", "mcp:\n  a:\n    args:\n    - '3.10'\n«  k:\n    cmd: k\n»model: x\n"),
        (
            "yaml",
            "d: &d\n    t: 1\nmcp:\n    a:\n        <<: *d\n«    k:\n        cmd: k\n»\n# c\n",
        ),
        ("yaml", "mcp: &m\n  a: &a\n  - 1\n  b: *a\n  c:\n«  k:\n    cmd: k\n»...\n"),
        ("yaml", "mcp:\n«  k:\n    cmd: k\n»  a: |+\n    # text\n\nb: 1"),
        ("yml", "mcp: {a: {on: true}«, k: {cmd: k}»}\n"),
    ],
)
def test_an_entry_follows_the_style_of_the_file(suffix, text):
    document = load(suffix, without_marked(text))
    had_parent = "mcp" in document.data
    document.set(("mcp", "k"), ENTRY)
    assert document.to_bytes().decode() == with_marked(text)
    document.remove(("mcp", "k") if had_parent else ("mcp",))
    assert document.to_bytes().decode() == without_marked(text)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '{"hooks": [{"a": 1}«, {"cmd": "k"}»]}'),
        ("toml", '[[hooks]]\na = 1\n[hooks.env]\n«\n[[hooks]]\ncmd = "k"\n»\n[tui]\n'),
        ("toml", 'a = 1\n«\n[[hooks]]\ncmd = "k"\n»'),
        ("yaml", "hooks:\n- a: 1 # c\n  b: 2\n«- cmd: k\n»x: 1\n"),
        ("yaml", "hooks: # none\n«  - cmd: k\n»x: 1\n"),
    ],
)
def test_appending(suffix, text):
    document = load(suffix, without_marked(text))
    document.append(("hooks",), ENTRY)
    assert document.to_bytes().decode() == with_marked(text)
    document.remove(("hooks", len(document.data["hooks"]) - 1))
    assert document.to_bytes().decode() == without_marked(text)


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        ("json", '{"mcp":null}', '{"mcp":{"k":{"cmd":"k"}}}'),
        ("json", '{"mcp":{"k":{ "cmd" : 1 /* c */ }}}', '{"mcp":{"k":{ "cmd" : "k" /* c */ }}}'),
        ("toml", "[mcp.\"k\"]\ncmd  = 'old' # c\nx = 1\n", '[mcp."k"]\ncmd  = "k" # c\n'),
        ("yaml", "mcp: ~ # c\n", "mcp: # c\n  k:\n    cmd: k\n"),
        ("yaml", "mcp:\n k:\n  <<: {cmd: x}\n", "mcp:\n k:\n  <<: {cmd: x}\n  cmd: k\n"),
    ],
)
def test_replacing_touches_only_what_differs(suffix, before, after):
    document = load(suffix, before)
    document.set(("mcp", "k"), ENTRY)
    assert document.to_bytes().decode() == after


@pytest.mark.parametrize("suffix", ["json", "toml", "yaml"])
def test_pruning_stops_at_what_holds_data(suffix):
    document = load(suffix, "")
    document.set(("a", "keep"), False)
    document.append(("a", "b", "c"), 1)
    document.remove(("a", "b", "c", 0))
    document.prune(("a", "b", "c"))
    document.prune(("a", "keep"))
    assert document.data == {"a": {"keep": False}}


def test_a_comment_outlives_the_item_beside_it():
    document = load("json", '{\n "a": 1, // why\n "b": 2\n}')
    document.remove(("a",))
    assert document.to_bytes() == b'{\n // why\n "b": 2\n}'


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("suffix", "raw", "reason"),
    [
        ("json", b'{\n// c\n"a": 1\n"b": 2}', "line 4"),
        ("json", b'{\n"a": "cut', "line 2"),
        ("json", b'{"a": [,]}', "line 1"),
        ("json", b'{"a": [1,,]}', "line 1"),
        ("json", b"{}\n{}", "line 2"),
        ("json", b"{}" + b"/* " * 100_000, "line 1"),
        ("json", b'{"a": NaN}', "NaN"),
        ("json", b'{\n"a": "\xe9"}', "line 2 is not UTF-8"),
        ("json", b"[]", "not a map"),
        ("json", b'{"a":' + b"[" * 100_000, "100 levels"),
        ("json", b'{"a":' * 101 + b"1" + b"}" * 101, "100 levels"),
        ("toml", b"[a]\n[a]\n", "line 2"),
        ("toml", b"a = " + b"[" * 100_000, "100 levels"),
        ("yaml", b"a: 1\na: 2\n", "line 2 repeats"),
        ("yaml", b"a: 1\n b: 2\n", "line 2"),
        ("yaml", b"a: 1\n---\nb: 2\n", "line 2"),
        ("yaml", b"a: !!python/name:os.getcwd\n", "line 1"),
        ("yaml", b"a: " + b"[" * 200, "100 levels"),
        ("yaml", b"a: &a [*a]", "aliases"),
        ("yaml", ALIAS_BOMB.encode(), "aliases"),
        ("yaml", b"#" * 300_000, "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(suffix, raw, reason):
    with pytest.raises(BadFile, match=f"config.{suffix}.*{reason}"):
        open_document(Path(f"config.{suffix}"), raw)


@pytest.mark.parametrize(
    ("suffix", "text", "reason"),
    [
        ("json", '{"mcp": []}', "mcp is not a map"),
        ("json", '{"mcp": {},\n"mcp": {}}', "line 2 repeats"),
        ("toml", "[[mcp]]\n", "mcp is not a map"),
        ("yaml", "mcp:\n- a\n", "mcp is not a map"),
        ("yaml", "a: &a {x: 1}\nmcp: *a\n", "alias"),
        ("yaml", "mcp: &a {x: 1}\nb: *a\n", "other settings"),
        ("yaml", "mcp: !!set {x}\n", "mcp is not a map"),
    ],
)
def test_an_unsafe_edit_changes_nothing(suffix, text, reason):
    document = load(suffix, text)
    with pytest.raises(BadFile, match=reason):
        document.set(("mcp", "k"), ENTRY)
    assert document.to_bytes().decode() == text
