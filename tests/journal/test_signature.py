import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kemory.toolsets.journal import signature

TRACE = """Traceback (most recent call last):
  File "{0}/app.py", line {1}, in <module>
    raise_error(config["db"])
    ^^^^^^^^^^^
KeyError: '{2}'"""

PYTEST = """____ test_{0} ____
    def test_{0}():
>       load()
E       KeyError: 'db'
==== short test summary info ====
FAILED tests/test_{0}.py::test_{0} - KeyError: 'db'
{1} failed, 3 passed in 0.2s"""
BUNDLER = "Building\nModule not found: {0}\nSee the docs\nDone\nError: Command failed: build"
CARGO = "error: build failed\nnote: one\nnote: two\nCaused by:\n  {0}"

SAME = [
    (PYTEST.format("cart", 1), PYTEST.format("user", 4)),
    ("Starting up\nError: no pool\nmake: *** [Makefile:3: run] Error 1", "Error: no pool"),
    (TRACE.format("/home/a", 3, "db"), TRACE.format("C:\\work", 97, "db")),
    ("KeyError: 'db'", "tests/test_a.py:3: in test\nE   KeyError: 'db'\n1 failed in 0.3s"),
    ("src/a.c:10:5: error: unknown type 'u8'", "/b/lib/z.c:99:1: error: unknown type 'u8'"),
    ("a.ts(3,7): error TS2304: Cannot find 'x'", "src/b.ts(41,2): error TS2304: Cannot find 'x'"),
    ("Error: boom in the pool", "\x1b[1;31mError:\x1b[0m boom in the pool\r\n"),
    ("segfault at 0x7ffe12 in worker", "segfault at 0x55aa01bc in worker"),
    ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 10.0.0.7:6543"),
    ("listen EADDRINUSE :::3000", "listen EADDRINUSE :::8080"),
    ("2026-01-02T03:04:05.678Z ERROR pool is dry", "[2027-11-12 13:14:15,001] ERROR pool is dry"),
    ("Timed out after 5003ms", "Timed out after 1.2 s"),
    (
        "job 3f2b8c1e-0a4d-4b6f-9c1d-2e7a5b8c9d0f died",
        "job 9c1d2e7a-5b8c-4d0f-8f2b-8c1e0a4d4b6f died",
    ),
    ("lock held by pid 412", "lock held by pid 99871"),
    ("request req_8f3a2b91c was refused", "request req_a1B2c3D4e5 was refused"),
    ("fatal: bad object 3f2b8c1e0a", "fatal: bad object 9c1d2e7"),
    ("ENOENT: open '/home/a/app/.env'", "ENOENT: open 'C:\\Users\\Ada L\\app\\.env'"),
    ("cannot write /tmp/tmpab3x/out", "cannot write /var/folders/zz/T/build"),
    ("SyntaxError in /a/b.py, line 4: bad token", "SyntaxError in /c/d.py, line 71: bad token"),
    ("bad token ghp_" + "aB3dE5gH7" * 4, "bad token ghp_" + "Zy9xW8vU6" * 4),
]
DIFFERENT = [
    (BUNDLER.format("react"), BUNDLER.format("vue")),
    (CARGO.format("no linker"), CARGO.format("disk full")),
    (TRACE.format("/a", 3, "db"), TRACE.format("/a", 3, "cache")),
    ("No module named 'yaml'", "No module named 'yaml.cyaml'"),
    ("Cannot find module 'lodash/fp'", "Cannot find module 'rambda/fp'"),
    ("Cannot find module './cart'", "Cannot find module './user'"),
    ("HTTP Error 404", "HTTP Error 500"),
    ("error[E0308]: see above", "error[E0382]: see above"),
    ("ORA-00942: failed", "ORA-01017: failed"),
    ("failed with code 40001", "failed with code 23505"),
    ("failed with error 0x80070005", "failed with error 0x80070002"),
    ("ENOENT: open '/app/.env'", "ENOENT: open '/app/schema.sql'"),
    ("sh: /usr/bin/jq: not found", "sh: /usr/bin/yq: not found"),
    ("Error: build failed\nCaused by: no linker", "Error: build failed\nCaused by: disk full"),
    ("Error: connection refused", "Error: connection refused by policy"),
    ("requires Python 3.11", "requires Python 3.12"),
    ("not found", "sh: jq: not found"),
]


def occurs(error, output):
    wanted, lines = signature.of(error), signature.lines_of(output)
    return signature.topic(wanted) in signature.topics(lines) and signature.fit(wanted, lines) > 0


@pytest.mark.parametrize(("recorded", "seen"), SAME)
def test_circumstances_do_not_matter(recorded, seen):
    assert occurs(recorded, seen)


@pytest.mark.parametrize(("recorded", "seen"), DIFFERENT)
def test_different_errors_stay_different(recorded, seen):
    assert occurs(recorded, recorded)
    assert not occurs(recorded, seen)


@pytest.mark.parametrize("before", [0, 20_000, 40_000])
def test_an_error_is_found_anywhere_in_a_long_output(before):
    lines = [f"compiling unit {number}" for number in range(40_000)]
    lines.insert(before, "error: linker `cc` not found")
    assert occurs("error: linker `cc` not found", "\n".join(lines))


@settings(max_examples=60)
@given(st.text("aE:/\\.01x' \n\x1b[m(,", max_size=60))
def test_an_error_with_a_signature_occurs_in_itself(error):
    assert not signature.of(error) or occurs(error, error)
