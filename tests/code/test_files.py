import os
import random
import shutil
import subprocess

import pytest

from kemory.toolsets.code import files
from tests.code.conftest import found, paths, write

GIT = shutil.which("git")
TOKEN = "ghp_" + "Zq8RkT3vXw1LmN5bYc7HdJ2fGs9PaE4uKo6i"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def test_what_is_left_out(repo, home):
    left_out = [".env", "a/.env.local", "prod.ENV", "id_rsa", "tls.pem", "node_modules/a.js"]
    left_out += ["x.log", "mine.txt", "local.txt", "skipped/a", "v/pyvenv.cfg", "v/lib/a.py"]
    write(repo, dict.fromkeys(left_out, "needle"))
    write(repo, {"a.bin": b"needle\0", "huge.txt": "needle " * 200_000, "environment.py": "needle"})
    write(repo, {".gitignore": "\ufeff*.log\r\n", ".kemoryignore": "skipped/"})
    write(repo, {".git/info/exclude": "local.txt"})
    write(home, {".gitconfig": "[core]\n excludesFile = ~/i\n", "i": "mine.*", "out/a": "needle"})
    links = {"file": home / "out/a", "folder": home / "out", "alias": repo / ".env", "loop": repo}
    for name, target in links.items():
        (repo / name).symlink_to(target)
    os.mkfifo(repo / "pipe")
    assert paths("needle") == ["environment.py"]
    assert "a.bin" not in files.listed(str(repo))


@pytest.mark.skipif(not GIT, reason="needs git")
def test_ignore_rules_agree_with_git(home):
    root, dice = home / "tree", random.Random(1)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/b/"]
    write(root, {f + name: "x" for f in folders for name in ("x.log", "y.py", "c", "d e")})
    subprocess.run([GIT, "init", "-q"], cwd=root, check=True)
    patterns = "* */ ** a a/ /a b/ a/b a/* a/** **/b a/**/c"
    patterns += " *.log /*.py ?.py [xy].* c/ /* a/*/ [ **/ a/**/ /**"
    for _ in range(80):
        rules = {
            f"{folder}.gitignore": "\n".join(
                dice.choice(["", "!"]) + one for one in dice.sample(patterns.split(), 3)
            )
            for folder in ("", "a/")
        }
        write(root, rules)
        listed = subprocess.check_output([GIT, "ls-files", "-oz", "--exclude-standard"], cwd=root)
        assert files.listed(str(root)) == sorted(listed.decode().split("\0")[:-1]), rules


def test_no_program_is_run(repo, monkeypatch):
    write(repo, {".git/config": "[core]\n fsmonitor = touch ran\n"})
    monkeypatch.setattr(subprocess, "Popen", None)
    assert paths("grand_total") == ["src/cart.py"]


def test_secrets_are_neither_stored_nor_shown_and_lines_keep_their_numbers(repo, home):
    key = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n{KEY_LINE}\n-----END PRIVATE KEY-----"
    source = f'auth = "{TOKEN}"\npem = """{key}"""\ndef after(): pass\ndef {TOKEN}(): pass\n'
    write(repo, {"keys.py": source})
    assert [(item["start_line"], item["text"]) for item in found("after")] == [
        (6, "def after(): pass")
    ]
    assert "[REDACTED]" in found("auth")[0]["text"]
    stored = b"".join(file.read_bytes() for file in (home / ".kemory/code").iterdir()).lower()
    assert not any(secret[8:30].lower().encode() in stored for secret in (TOKEN, KEY_LINE))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(repo, encoding):
    write(repo, {"Old Café.PY": "x = 1\r\n\x0c\r\ndef café():\r\n    pass\r\n".encode(encoding)})
    best = found("café")[0]
    assert (best["symbol"], best["start_line"], best["end_line"]) == ("café", 3, 4)


def test_a_byte_that_is_not_utf_8_hides_no_file(repo):
    write(repo, {"old.py": "# Café\ndef brew():\n    pass\n".encode("cp1252")})
    assert found("brew")[0]["symbol"] == "brew"


@pytest.mark.skipif(not GIT, reason="needs git")
@pytest.mark.parametrize(("version", "hashes"), [(2, "sha1"), (3, "sha256"), (4, "sha1")])
def test_what_git_tracks_is_read_although_ignored(home, version, hashes):
    root, dice = home / "tree", random.Random(version)
    wanted = ["a.log", f"out/{'d' * 200}/é.py", *(f"out/{'n' * n}" for n in range(1, 10))]
    private = [".env", "out/mine.txt"]
    write(root, dict.fromkeys([*wanted, *private, "b.log", "out/new", "out/more/new"], "x"))
    write(root, {".gitignore": "*.log\nout/\n.*", ".kemoryignore": "mine.*"})
    for command in (
        ["init", "-q", f"--object-format={hashes}"],
        ["add", "-f", *wanted, *private],
        ["update-index", "--skip-worktree" if version > 2 else "--no-skip-worktree", "a.log"],
        ["update-index", f"--index-version={version}"],
    ):
        subprocess.run([GIT, *command], cwd=root, check=True)
    assert files.listed(str(root)) == sorted(wanted)
    whole = (root / ".git/index").read_bytes()
    for at in dice.sample(range(len(whole)), 40):
        write(root, {".git/index": whole[:at] + dice.randbytes(dice.choice([0, 300]))})
        assert set(files.listed(str(root))) <= set(wanted)


@pytest.mark.skipif(not GIT, reason="needs git")
def test_so_is_what_a_submodule_tracks(repo):
    write(repo, {".gitignore": "*.log", "lib/a.log": "needle", "lib/b.log": "needle"})
    for command in (["init", "-q", f"--separate-git-dir={repo}/.git/lib"], ["add", "a.log"]):
        subprocess.run([GIT, *command], cwd=repo / "lib", check=True)
    assert paths("needle") == ["lib/a.log"]
