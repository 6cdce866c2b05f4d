import json
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

THEIRS = '{\n  "mcpServers": {\n    "other": {"command": "other"}\n  }\n}\n'


def names(file):
    return set(json.loads(file.read_text())["mcpServers"])


def test_eight_installs_at_once_lose_no_entry(kemory, put):
    file, wanted = put("tool/mcp.json", THEIRS), [f"memory-{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda name: kemory("mcp", "install", "--config", file, "--name", name), wanted
            )
        )
    assert names(file) == {"other", *wanted}
    kemory("disconnect", "--config", file)
    assert file.read_text() == THEIRS


def test_disconnect_by_name_keeps_the_other_entries(cli, put):
    file = put("mcp.json", THEIRS)
    for name in ("a", "b"):
        cli("mcp", "install", "--config", "mcp.json", "--name", name)
    for name in ("a", "other", "absent"):
        cli("disconnect", "--config", "mcp.json", "--name", name)
    assert names(file) == {"other", "b"}
    cli("disconnect", "--config", "mcp.json", "--name", "b")
    assert file.read_text() == THEIRS


def test_hooks_go_with_a_known_clients_last_entry(cli, home, snapshot):
    for name in ("a", "b"):
        cli("mcp", "install", "--host", "cursor", "--name", name)
    cli("disconnect", "--host", "cursor", "--name", "a")
    assert names(home / ".cursor/mcp.json") == {"b"} and (home / ".cursor/hooks.json").exists()
    cli("disconnect", "--host", "cursor", "--name", "b")
    assert snapshot() == {}


def test_a_host_gives_the_shape_and_no_hooks(cli, home, snapshot):
    cli("mcp", "install", "--host", "codex", "--config", "profile.toml", "--name", 'a "b".c')
    assert list(snapshot()) == ["profile.toml"]
    assert list(tomllib.loads((home / "profile.toml").read_text())["mcp_servers"]) == ['a "b".c']


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--name", "other"], 1),
        (["--name", " "], 2),
        (["--scope", "project"], 2),
        (["--host", "zed,cursor"], 2),
    ],
)
def test_what_cannot_be_meant_changes_nothing(cli, put, arguments, status):
    file = put("mcp.json", THEIRS)
    cli("mcp", "install", "--config", str(file), *arguments, status=status)
    assert file.read_text() == THEIRS


def test_an_empty_yaml_key_shows_where_the_servers_go(cli, put):
    file = put("agent.yaml", "mcp_servers:\nmodel: big\n")
    cli("mcp", "install", "--config", str(file))
    assert file.read_text().startswith("mcp_servers:\n  kemory:\n")
