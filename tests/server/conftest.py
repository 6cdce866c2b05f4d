import pytest

from tests.server.running import Server


@pytest.fixture(scope="module")
def database_url():
    """None is SQLite."""
    return


@pytest.fixture(scope="module")
def server(tmp_path_factory, database_url):
    """Shared by a module's tests, so each should add a user of its own."""
    with Server(tmp_path_factory.mktemp("server"), database_url) as running:
        yield running
