import pytest

from tests.server.running import Server


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.real)])
def database_url(request):
    """None is SQLite."""
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="module")
def server(tmp_path_factory, database_url):
    """Shared by a module's tests, so each should add a user of its own."""
    with Server(tmp_path_factory.mktemp("server"), database_url) as running:
        yield running
