import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kemory.toolsets.code import chunking

SAMPLES = {
    "py": "class Box:\n  def open(self): pass",
    "go": "package p\ntype Box struct{}\nfunc (b *Box[T]) open() {}",
    "rs": "struct Box<T>(T);\nimpl<T> Box<T> {\n fn open() {}\n}",
    "js": "class Box {\n open() {}\n}",
    "ts": "export class Box {\n open = (): void => {}\n}",
    "tsx": "const Box = () => {\n function open() { return <a/> }\n}",
    "java": "class Box {\n void open() {}\n}",
    "cs": "class Box {\n void open() {}\n}",
    "kt": "class Box {\n fun open() {}\n}",
    "php": "<?php class Box {\n function open() {}\n}",
    "rb": "class Box\n def open\n end\nend",
    "cpp": "class Box {};\nint *Box::open(int a) { return 0; }",
}


@pytest.mark.parametrize("ending", SAMPLES)
def test_each_language(ending):
    defined = chunking.definitions(f"a.{ending}", SAMPLES[ending])
    assert [one.symbol for one in defined if one.kind != "scope"] == ["Box", "Box.open"]


def test_a_chunk_takes_the_comment_above_it():
    source = "#define N 1\n\n/* Adds. */\nstatic char *add(void) {\n return 0;\n}\n"
    chunks = chunking.chunks(source.split("\n"), chunking.definitions("a.c", source))
    assert [chunk[:3] for chunk in chunks] == [(1, 1, ""), (3, 6, "add")]


LINES = [line for sample in SAMPLES.values() for line in sample.split("\n")]


@settings(max_examples=60)
@given(
    st.sampled_from([*SAMPLES, "txt"]),
    st.lists(st.sampled_from([*LINES, "", " ", "# é", "x" * 3000, "y\n" * 70])).map("\n".join),
)
def test_every_line_is_in_one_chunk(ending, source):
    lines = source.split("\n")
    covered = []
    for chunk in chunking.chunks(lines, chunking.definitions(f"a.{ending}", source)):
        assert chunk.text.split("\n") == lines[chunk.start_line - 1 : chunk.end_line]
        assert chunk.end_line - chunk.start_line < chunking.MAX_LINES
        covered += [at for at in range(chunk.start_line - 1, chunk.end_line) if lines[at].strip()]
    assert covered == [at for at, line in enumerate(lines) if line.strip()]
