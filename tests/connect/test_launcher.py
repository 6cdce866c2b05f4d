"""What a temporary copy asks uv to install. tests/real runs the real uv."""

import json
import os
from importlib import metadata

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for uv needs sh")

WHEEL = {"url": "file:///dist/kemory-1.0.0-py3-none-any.whl", "archive_info": {}}
GIT = {"url": "file:///clone", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "py"}


@pytest.fixture
def run_from_cache(home, tmp_path, put, monkeypatch):
    """Makes this copy look like one in uv's cache. Returns the file where uv logs installs."""

    def arrange(origin):
        put("cache/CACHEDIR.TAG", "")
        site = "cache/archive-v0/x/lib/python3/site-packages"
        put(f"{site}/some_model-1.dist-info/METADATA", "Name: some-model\n")
        info = f"{site}/kemory-1.dist-info"
        put(
            f"{info}/METADATA",
            "Name: kemory\nRequires-Dist: some-model>=1; extra == 'semantic'\n"
            "Requires-Dist: absent; extra == 'server'\n",
        )
        put(f"{info}/RECORD", "../../../bin/kemory,,\n")
        put("cache/archive-v0/x/bin/kemory", "")
        if origin:
            put(f"{info}/direct_url.json", origin)
        monkeypatch.setattr(
            metadata, "distribution", lambda _: metadata.Distribution.at(home / info)
        )
        put(
            tmp_path / "bin/uv",
            '#!/bin/sh\ncase "$*" in *--bin) echo ~/bin;; *" dir") echo ~/tools;;\n'
            '*) printf "%s\\n" "$UV_TOOL_DIR" "$@" > ~/installed;; esac\n',
        ).chmod(0o755)
        return home / "installed"

    return arrange


@pytest.mark.parametrize(
    ("origin", "source"), [(WHEEL, WHEEL["url"]), (GIT, "git+file:///clone@abc#subdirectory=py")]
)
def test_the_same_build_is_installed_with_its_extras(origin, source, cli, home, run_from_cache):
    log = run_from_cache(origin)
    cli("mcp", "install", "--host", "cursor", "--dry-run")
    assert not log.exists()
    cli("mcp", "install", "--host", "cursor")
    assert log.read_text().splitlines()[-1] == f"kemory[semantic] @ {source}"
    entry = json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["kemory"]
    assert entry["command"] == str(home / "tools/kemory/bin/kemory")


def test_another_program_called_kemory_keeps_its_place(cli, home, put, run_from_cache):
    log = run_from_cache(WHEEL)
    put("bin/kemory", "the older release")
    report = cli("mcp", "install", "--host", "cursor")
    assert log.read_text().splitlines()[0] == str(home / ".kemory/tools")
    assert report["launcher"] == str(home / ".kemory/tools/kemory/bin/kemory")


def test_a_copy_of_unknown_origin_is_never_fetched_by_name(cli, run_from_cache):
    log = run_from_cache(None)
    assert "no known source" in cli("mcp", "install", status=1)["error"]["message"]
    assert not log.exists()
