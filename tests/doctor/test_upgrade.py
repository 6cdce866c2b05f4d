import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import kemory as package
from kemory import paths
from kemory.connect import origin
from tests.conftest import KEMORY, REAL_ENVIRONMENT

GIT, BASH = (shutil.which(name, path=REAL_ENVIRONMENT["PATH"]) for name in ("git", "bash"))
pytestmark = pytest.mark.skipif(os.name == "nt" or not (GIT and BASH), reason="needs git and bash")


def git(folder, *arguments):
    who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    return subprocess.check_output([GIT, "-C", folder, *who, *arguments], text=True).strip()


def commit(folder):
    git(folder, "commit", "-q", "--allow-empty", "-m", "More")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def source(put, tmp_path):
    (tmp_path / "bin/git").symlink_to(GIT)
    folder = put("source/kemory/__init__.py", "").parents[1]
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    commit(folder)
    return folder


@pytest.fixture
def installed(put, home, monkeypatch):
    """Makes this copy look as if an installer had recorded these things."""

    def arrange(record, mark="uv-receipt.toml", prefix="venv"):
        info = put(f"{prefix}/kemory-1.dist-info/METADATA", "Name: kemory\n").parent
        put(info / "direct_url.json", json.dumps(record))
        put(f"{prefix}/{mark}", "uv\n")
        monkeypatch.setattr(metadata, "distribution", lambda _: metadata.Distribution.at(info))
        monkeypatch.setattr(sys, "prefix", str(home / prefix))

    return arrange


def test_a_git_url_is_asked_for_its_newest_commit(source, installed, cli):
    at = {"vcs": "git", "commit_id": git(source, "rev-parse", "HEAD")}
    installed({"url": source.as_uri(), "vcs_info": at})
    assert cli("upgrade", "--check")["update_available"] is False
    commit(source)
    found = cli("upgrade", "-y")
    assert found["update_available"] and f"kemory @ git+{source.as_uri()}'" in found["commands"][0]
    assert cli("doctor")["checks"][-1]["status"] == "fail"


def test_a_tag_stays_and_a_lost_source_cannot_tell(source, installed, cli):
    git(source, "tag", "-a", "v1", "-m", "One")
    at = {"vcs": "git", "commit_id": git(source, "rev-parse", "HEAD"), "requested_revision": "v1"}
    installed({"url": source.as_uri(), "vcs_info": at})
    commit(source)
    assert cli("upgrade")["update_available"] is False
    shutil.rmtree(source)
    assert cli("upgrade")["update_available"] is None


def test_a_clone_is_compared_with_its_upstream(source, installed, cli, home):
    git(home, "clone", "-q", source, "clone")
    installed({"url": (home / "clone").as_uri(), "dir_info": {"editable": True}})
    assert cli("upgrade")["update_available"] is False
    commit(source)
    found = cli("upgrade")
    assert found["update_available"] and "pull --ff-only" in found["commands"][0]


def test_commands_name_the_clones_own_uv_if_the_path_has_none(installed, put, home, monkeypatch):
    own = put("clone/.tools/uv/bin/uv", "")
    installed({"url": (home / "clone").as_uri(), "dir_info": {}}, "uv-receipt.toml", "venv")
    monkeypatch.setenv("PATH", str(home))
    assert str(own) in origin.removal_command()
    assert str(own) in origin.needs_extra("code", "Code search")


def test_a_folder_is_compared_with_the_installed_code(installed, cli, home, put):
    shutil.copytree(Path(package.__file__).parent, home / "folder/kemory")
    shutil.copytree(paths.shipped("hosts"), home / "folder/hosts")
    installed({"url": (home / "folder").as_uri(), "dir_info": {}})
    assert cli("upgrade")["update_available"] is False
    put("folder/kemory/new.py", "")
    assert cli("upgrade")["update_available"] is True


@pytest.mark.parametrize(
    ("mark", "prefix", "words"),
    [
        ("uv-receipt.toml", "venv", "uv tool"),
        ("uv-receipt.toml", ".kemory/tools/kemory", "UV_TOOL_DIR="),
        ("pipx_metadata.json", "venv", "pipx"),
        ("kemory-1.dist-info/INSTALLER", "venv", "uv pip"),
        ("pyvenv.cfg", "venv", "-m pip"),
    ],
)
def test_each_installer_gets_its_command_and_never_the_bare_name(
    mark, prefix, words, installed, cli
):
    installed({}, mark, prefix)
    [command] = cli("upgrade")["commands"]
    assert words in command and command.endswith("'kemory @ NEW_WHEEL_OR_GIT_URL'")
    assert words in origin.removal_command()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("doc", "doctor"), ("--env prod doctor --st", "--strict"), ("mcp se", "serve")],
)
def test_bash_completes(typed, offered):
    script = f"""eval "$(kemory completion bash)"
        COMP_WORDS=(kemory {typed}); COMP_CWORD={len(typed.split())}
        _kemory_completion kemory; echo "${{COMPREPLY[@]}}" """
    env = os.environ | {"PATH": f"{KEMORY.parent}:{os.defpath}"}
    assert subprocess.check_output([BASH, "-c", script], env=env, text=True).split() == [offered]


def test_powershell_s_requests_are_answered(kemory):
    assert "Register-ArgumentCompleter" in kemory("completion", "powershell").stdout
    asking = {
        "_KEMORY_COMPLETE": "complete_powershell",
        "_TYPER_COMPLETE_ARGS": "kemory doc",
        "_TYPER_COMPLETE_WORD_TO_COMPLETE": "doc",
    }
    assert kemory(env=asking).stdout.startswith("doctor:::")
