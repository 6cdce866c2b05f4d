"""The hooks' JSON must be the standard library's, on every Python."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kemory import quick_json

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def outcome(loads, text):
    try:
        return repr(loads(text))
    except ValueError as error:
        return str(error)


@given(values, st.booleans())
def test_it_writes_the_same(value, ascii_only):
    written = quick_json.dumps(value, ensure_ascii=ascii_only)
    assert written == json.dumps(value, ensure_ascii=ascii_only)
    assert quick_json.dumps(value, compact=True) == json.dumps(value, separators=(",", ":"))


@given(values, st.text(" \n\x0b\ufeff,]", max_size=2), st.text(" \r\x0c}1", max_size=2), st.data())
def test_it_reads_and_refuses_the_same(value, before, after, data):
    whole = before + json.dumps(value) + after
    for text in (whole, whole[: data.draw(st.integers(0, len(whole)))]):
        assert outcome(quick_json.loads, text) == outcome(json.loads, text)


def test_what_is_not_json_is_not_written():
    with pytest.raises(TypeError, match="set is not JSON"):
        quick_json.dumps({"tags": {1}})


@pytest.mark.parametrize("text", ['{"a": 1,}', '"\\x"', "[1", ""])
def test_an_error_has_its_words_before_the_package_is_loaded(text):
    script = f"from kemory import quick_json; quick_json.loads({text!r})"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("json.decoder.JSONDecodeError: ")


def test_an_unknown_python_gets_no_private_call():
    script = """
import _json, json, sys
sys.version_info, _json.make_scanner, _json.make_encoder = (3, 99), None, None
from kemory import quick_json
print(quick_json.dumps(quick_json.loads(' {"a": [1]} x', ignore_rest=True), compact=True))
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b'{"a":[1]}\n'
