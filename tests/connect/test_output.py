import pytest


@pytest.mark.parametrize("command", ["doctor", "hosts", "config", "mcp install --host codex"])
def test_no_line_ends_in_padding(kemory, command):
    done = kemory(*command.split())
    lines = (done.stdout + done.stderr).splitlines()
    assert len(lines) > 3 and [line for line in lines if line.endswith(" ")] == []


def test_a_narrow_table_loses_no_text(kemory):
    shown = kemory("config", env={"COLUMNS": "50", "KEMORY_MODEL": "ollama:" + "z" * 60}).stdout
    assert shown.count("z") == 60
