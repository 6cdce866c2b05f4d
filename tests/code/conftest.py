import pytest

from kemory import project
from kemory.toolsets.code.search import search

CART = '''"""Shopping."""
import tax


class Cart:
    """Holds the items."""

    @property
    def grand_total(self):
        return sum(self.items) + tax.vatFor(self)
'''


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def found(query, **how):
    return search(project.find(), query, **how)


def paths(query, **how):
    return [item["path"] for item in found(query, **how)]


@pytest.fixture
def repo(make_repo, monkeypatch):
    root = make_repo("shop")
    write(root, {"src/cart.py": CART, "src/tax.py": "def vatFor(cart):\n    return 19\n"})
    monkeypatch.chdir(root)
    return root
