import io
import json
import sys
from types import SimpleNamespace

import pytest

from kemory.cli import app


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
