import json
import os

import pytest

from kemory.cli.app import run
from kemory.flags import take_global


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, which is many times quicker, and returns its JSON."""

    def call(*arguments, status=0):
        flags, rest = take_global(["--output", "json", *arguments])
        exit_status = run(rest, flags)
        printed = capsys.readouterr()
        assert exit_status == status, printed.err
        return json.loads(printed.out)

    return call


@pytest.fixture
def put(home):
    def write(path, content):
        file = home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        file.write_bytes(text.encode())
        return file

    return write


@pytest.fixture
def snapshot(home):
    """Every file outside the state folder: a link's target, or the bytes and the mode."""

    def take():
        return {
            path.relative_to(home).as_posix(): os.readlink(path)
            if path.is_symlink()
            else (path.read_bytes(), path.stat().st_mode)
            for path in home.rglob("*")
            if not path.is_dir() and path.relative_to(home).parts[0] != ".kemory"
        }

    return take
