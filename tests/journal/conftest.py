import pytest

from tests.bridge.client import Bridge


@pytest.fixture
def repo(make_repo, monkeypatch):
    root = make_repo("shop")
    (root / "src").mkdir()
    (root / "src" / "db.py").write_text("pool = 5\n")
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def agent(repo, kemory):
    kemory("toolsets", "enable", "journal")
    with Bridge(cwd=repo) as bridge:
        yield bridge
