import io
import json
import sys
from types import SimpleNamespace

import pytest

from kemory.cli import app
from tests.models.provider import Provider


@pytest.fixture
def provider(monkeypatch):
    """Running, and set as the user's model."""
    with Provider() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def run(capsys, monkeypatch):
    """The command, in this process: each new one would spend a second importing the SDK."""

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        ended = app.run(list(arguments), {})
        out, err = capsys.readouterr()
        assert ended == status, err
        return SimpleNamespace(out=out, err=err, data="--json" in arguments and json.loads(out))

    return run
