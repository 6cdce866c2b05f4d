import json
import sys

import pytest

from kemory.cli import app, output
from tests.models.provider import Provider

TOKEN = "ghp_" + "a1B2c3" * 6
CART = "def total(prices):\n    return sum(prices)\n"
DISCOUNT = {"path": "cart.py", "old": "sum(prices)", "new": "sum(prices) * 0.9"}


class Shop:
    """A repository, and `kemory code` run in it from this process."""

    def __init__(self, root, provider, monkeypatch, capfd):
        self.root, self.provider = root, provider
        self._monkeypatch, self._capfd = monkeypatch, capfd
        self.stderr = self.before_the_question = ""

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def snapshot(self):
        return {p: (p.is_file() and p.read_bytes(), p.stat().st_mode) for p in self.root.rglob("*")}

    def run(self, *arguments, status=0):
        assert app.run(list(arguments), {"output": "json"}) == status, self._capfd.readouterr()
        out, self.stderr = self._capfd.readouterr()
        return None if status == 130 else json.loads(out)

    def plan(self, *edits, files=(), tries=1, status=0):
        for _ in range(tries):
            self.provider.say(json.dumps({"summary": "Cheaper.", "steps": ["Do"], "edits": edits}))
        options = [f"--file={name}" for name in files]
        return self.run("code", "plan", "Discount the total", *options, status=status)

    def apply(self, *options, agrees=lambda: True, status=0):
        def confirm(*_, **__):
            self.before_the_question = self._capfd.readouterr().err
            return agrees()

        with self._monkeypatch.context() as patched:
            patched.setattr(output, "is_interactive", lambda: True)
            patched.setattr(sys.modules["typer"], "confirm", confirm)
            return self.run("code", "apply", *options, status=status)


@pytest.fixture
def shop(make_repo, monkeypatch, capfd):
    root = make_repo("shop")
    monkeypatch.chdir(root)
    with Provider() as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        shop = Shop(root, provider, monkeypatch, capfd)
        shop.put("cart.py", CART)
        yield shop
