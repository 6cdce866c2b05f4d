"""Config files as people keep them. «Guillemets» mark what an edit may replace."""

import json
import os
import re
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("configs.json").read_text("utf-8"))
REFUSED = {case["name"]: case for case in CASES if "refuse" in case}
EDITED = {case["name"]: case for case in CASES if "refuse" not in case}


@pytest.fixture
def lay_out(home, put, monkeypatch):
    def lay_out(case):
        for name, value in case.get("env", {}).items():
            monkeypatch.setenv(name, os.path.expanduser(value))
        for path, spec in case["files"].items():
            if "symlink" in spec:
                (home / path).parent.mkdir(parents=True, exist_ok=True)
                (home / path).symlink_to(os.path.expanduser(spec["symlink"]))
            else:
                put(path, re.sub("[«»]", "", spec["text"])).chmod(int(spec.get("mode", "644"), 8))

    return lay_out


def only_inserts(old, new):
    remaining = iter(new)
    return all(byte in remaining for byte in old)


def is_connected(cli, host):
    return next(row["connected"] for row in cli("hosts")["items"] if row["id"] == host)


@pytest.mark.parametrize("case", EDITED.values(), ids=EDITED)
def test_install_only_adds_and_disconnect_takes_it_back(case, cli, home, lay_out, snapshot):
    lay_out(case)
    host, before = case["host"], snapshot()

    cli("mcp", "install", "--host", host)
    installed = snapshot()
    assert is_connected(cli, host)
    assert b'"serve"' in (home / case["config"]).read_bytes()
    assert not installed.keys() & set(case.get("untouched", []))
    for path, spec in case["files"].items():
        if "symlink" in spec:
            assert installed[path] == before[path]
        else:
            assert only_inserts(re.sub("«.*?»", "", spec["text"]).encode(), installed[path][0])
            assert installed[path][1] == before[path][1]

    assert not cli("mcp", "install", "--host", host)["items"][0]["changed"]
    assert snapshot() == installed

    cli("disconnect", "--host", host)
    assert not is_connected(cli, host)
    assert "hook capture" not in str(snapshot())
    if not any(re.search("«[^»]*kemory", spec.get("text", "")) for spec in case["files"].values()):
        assert snapshot() == before


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_a_broken_or_read_only_file_is_named_and_nothing_is_written(case, cli, lay_out, snapshot):
    lay_out(case)
    before = snapshot()
    [item] = cli("mcp", "install", "--host", case["host"], status=1)["items"]
    assert Path(case["refuse"]).name in item["error"]
    assert snapshot() == before
