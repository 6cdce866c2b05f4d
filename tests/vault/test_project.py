import os
import shutil
import subprocess

import pytest

from kemory import project
from kemory.errors import KemoryError

GIT = shutil.which("git")


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    env = os.environ | {"PATH": os.path.dirname(GIT) + os.pathsep + os.defpath}
    subprocess.run([GIT, *identity, *arguments], check=True, capture_output=True, env=env)


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.com:Acme/shop.git",
        "https://user:p@ss@example.com/acme/shop/",
        "ssh://git@EXAMPLE.com:2222/acme/shop.git",
        '"https://example.com/acme/shop.git" # main',
    ],
)
def test_every_spelling_of_a_remote_is_one_project(make_repo, remote):
    found = project.find(make_repo("checkout", remote) / "src")
    assert (found.key, found.name) == ("git:example.com/acme/shop", "shop")


def test_worktrees_and_clones_are_one_project(home):
    git("init", "shop")
    git("-C", "shop", "commit", "--allow-empty", "-m", "Start")
    git("-C", "shop", "worktree", "add", "../tree")
    git("clone", "shop", "copy")
    found = [project.find(home / name) for name in ("shop", "tree", "copy")]
    assert {(each.key, each.name) for each in found} == {(found[0].key, "shop")}


def test_memories_stay_when_a_repository_gains_a_remote_and_a_name(kemory, make_repo):
    repo = make_repo("shop")
    kemory("remember", "early", cwd=repo)
    git("config", "-f", repo / ".git/config", "remote.origin.url", "git@example.com:a/store.git")
    (repo / ".kemory.toml").write_text('name = "till"\nenv = "prod"\n')
    assert kemory.json("remember", "late", cwd=repo)["namespace"] == "project:till"
    assert kemory.json("ls", cwd=repo)["total"] == 2


def test_memories_follow_a_new_remote_but_not_a_new_checkout_at_the_same_path(kemory, home):
    git("init", "shop")
    os.utime("shop/.git/description", (0, 1e9))
    kemory("remember", "no remote", cwd="shop")
    git("-C", "shop", "remote", "add", "origin", "git@example.com:me/shop.git")
    kemory("remember", "first remote", cwd="shop")
    git("-C", "shop", "remote", "set-url", "origin", "git@example.com:acme/store.git")
    assert kemory.json("ls", cwd="shop")["total"] == 2
    os.rename("shop", "gone")
    git("init", "shop")
    git("-C", "shop", "remote", "add", "origin", "git@example.com:other/thing.git")
    assert kemory.json("ls", cwd="shop")["total"] == 0


@pytest.mark.parametrize(
    ("said_in", "session_in"),
    [("clients", "clients/shop"), ("clients/shop", "clients/shop/pkg"), ("clients/shop", "tree")],
)
def test_capture_is_off_below_any_folder_that_says_so(home, said_in, session_in):
    git("init", "clients/shop")
    git("-C", "clients/shop", "commit", "--allow-empty", "-m", "Start")
    git("-C", "clients/shop", "worktree", "add", home / "tree")
    (home / "clients/shop/pkg").mkdir()
    (home / "clients/shop/pkg/.kemory.toml").write_text('name = "pkg"\ncapture = true')
    assert project.find(home / session_in).captures
    (home / said_in / ".kemory.toml").write_text("capture = false")
    assert not project.find(home / session_in).captures


def test_home_is_no_project_even_as_a_repository(home, make_repo):
    make_repo(".", "git@example.com:me/dotfiles.git")
    assert project.find(home).name == project.find(home / "Downloads").name == ""


@pytest.mark.parametrize(
    "settings", ["capture = ", 'capture = "false"', "name = 3", "captur = false"]
)
def test_unclear_settings_are_an_error(make_repo, settings):
    repo = make_repo("shop")
    (repo / ".kemory.toml").write_text(settings)
    with pytest.raises(KemoryError, match=r"\.kemory\.toml"):
        project.find(repo)
