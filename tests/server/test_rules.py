import pytest

from kemory.auth import environments
from kemory.vault import open_vault
from tests.rules.conftest import PUSH, ask, blocks, cli, repo  # noqa: F401


@pytest.mark.real
def test_a_teammate_s_rule_blocks_as_accepted_and_offline(server, cli, blocks, monkeypatch):  # noqa: F811
    ada, bo = (server.add_user(f"{name}@a.example", "acme") for name in ("ada", "bo"))
    server.admin("teams", "add", "ops", "--org", "acme")
    for name in ("ada", "bo"):
        server.admin("teams", "add-member", "ops", f"{name}@a.example", "--org", "acme")
    monkeypatch.setenv("KEMORY_URL", server.url)
    monkeypatch.setenv("KEMORY_API_KEY", ada)
    id = cli("rules", "add", "Never force a push", *PUSH, "--team", "ops")["id"]
    author = open_vault(environments.choose())
    author.entries.write([{"id": id, "state": "verified"}])

    monkeypatch.setenv("KEMORY_API_KEY", bo)
    [offered] = cli("rules", "list")["items"]
    assert (offered["status"], offered["source"]) == ("proposed", "teammate")
    assert not blocks("git push --force")
    cli("rules", "verify", id, "--yes")

    monkeypatch.setenv("KEMORY_API_KEY", ada)
    author.entries.write([{"id": id, "metadata": {"deny": "ls"}}])
    author.close()
    monkeypatch.setenv("KEMORY_API_KEY", "signed-out")
    assert blocks("git push --force")
    assert not blocks("ls")
    cli("rules", "retire", id)
    assert not blocks("git push --force")
