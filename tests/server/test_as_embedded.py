"""The embedded vault's own tests, run again on our server."""

import uuid
from fnmatch import fnmatch

import pytest

from tests.bridge import test_embedded
from tests.hook import test_session_start
from tests.recall import test_prompt_hook, test_ranking
from tests.recall.conftest import bridge, fill, found  # noqa: F401
from tests.recall.test_prompt_hook import told  # noqa: F401
from tests.remote.background import kill_children
from tests.vault import test_commands, test_staleness
from tests.vault.test_staleness import shop  # noqa: F401

pytestmark = pytest.mark.real

# For each module, the tests to leave out: they open the vault's own file, or reach no vault.
LEFT_OUT = {
    test_commands: [
        *("*expired_memories*", "*from_disk", "*no_purged_word*"),
        *("*state_and_exports*", "*global_flags*"),
    ],
    test_embedded: ["*recorded_clients*", "*bad_messages*"],
    test_session_start: ["*its_dialect"],
    test_prompt_hook: [],
    test_ranking: [],
    test_staleness: ["*which_names_count"],
}
for module, patterns in LEFT_OUT.items():
    for name, test in vars(module).items():
        if name.startswith("test_") and not any(fnmatch(name, pattern) for pattern in patterns):
            assert name not in globals()
            globals()[name] = test


@pytest.fixture(autouse=True)
def on_the_server(server, home, monkeypatch):
    monkeypatch.setenv("KEMORY_URL", server.url)
    monkeypatch.setenv("KEMORY_API_KEY", server.add_user(f"{uuid.uuid4().hex}@example.com"))
    yield
    kill_children(home)
