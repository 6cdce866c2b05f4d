import json
import os
import signal
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kemory.editing.document import BadFile, open_document
from kemory.editing.plan import BACKUPS_PER_FILE, Change, Edit, apply, preview

posix = pytest.mark.skipif(os.name == "nt", reason="needs modes, links and signals")


def install(path, name):
    def change(raw):
        document = open_document(path, raw or b"")
        document.set(("version",), 1)
        document.set(("mcp", name), {"command": name})
        return document.to_bytes()

    return Edit(path, change)


def removal(path, name):
    def change(raw):
        document = open_document(path, raw or b"")
        if document.get(("mcp", name)) is None:
            return raw
        document.remove(("mcp", name))
        document.prune(("mcp",))
        return document.to_bytes()

    return Edit(path, change, undo=True)


def servers(path):
    return set(open_document(path, path.read_bytes()).get(("mcp",)) or ())


@pytest.fixture
def config(home):
    path = home / "config.json"
    path.write_bytes(b'{"mcp": {"theirs": {"command": "x"}}}')
    return path


@pytest.mark.parametrize("order", list(permutations("ab")))
@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("c.json", b""),
        ("c.json", b"// Nothing yet"),
        ("c.json", b'{"mcp": null}'),
        ("c.json", b'{\n  "mcp": {\n  }\n}'),
        ("c.toml", b"[mcp]"),
        ("c.yaml", b"mcp: ~\n"),
    ],
)
def test_removing_each_install_restores_the_original(home, name, original, order):
    path = home / name
    path.write_bytes(original)
    apply(install(path, "a"))
    apply(install(path, "b"))
    apply(removal(path, order[0]))
    assert servers(path) == {order[1]}
    assert preview(removal(path, order[1])).after == original
    apply(removal(path, order[1]))
    assert path.read_bytes() == original
    assert not list(home.glob(".kemory/undo/*"))


def test_what_we_created_goes_with_the_last_file(home):
    (home / "kept").mkdir()
    paths = [home / "kept/new/deep" / name for name in ("a.json", "b.toml")]
    for edit in (install, removal):
        for path in paths:
            assert apply(edit(path, "a")).changed
    assert list((home / "kept").iterdir()) == []


@pytest.mark.parametrize("reinstall", [False, True])
def test_later_edits_are_kept(home, reinstall):
    path = home / "c.json"
    apply(install(path, "a"))
    path.write_bytes(b"// Mine\n" + path.read_bytes())
    if reinstall:
        apply(install(path, "b"))
    apply(removal(path, "a"))
    apply(removal(path, "b"))
    assert path.read_bytes().startswith(b"// Mine\n")
    assert servers(path) == set()


def test_our_file_is_deleted_after_edits_came_and_went(home):
    path = home / "c.json"
    apply(install(path, "a"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"other": {}}))
    apply(removal(path, "a"))
    assert not path.exists()


def test_an_entry_that_was_there_first_is_not_brought_back(config):
    apply(install(config, "theirs"))
    apply(removal(config, "theirs"))
    assert servers(config) == set()


def test_a_preview_writes_nothing(home):
    assert preview(install(home / "new/c.json", "a")).changed
    assert list(home.iterdir()) == []


@posix
def test_link_mode_and_owner_are_kept_and_our_copies_are_private(home, config):
    link = home / "link.json"
    link.symlink_to(config)
    config.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(config, 1234, 1234)
    before = config.stat()
    for number in range(BACKUPS_PER_FILE + 2):
        change = apply(install(link, str(number)))
    after = config.stat()
    assert link.is_symlink()
    assert (after.st_mode, after.st_uid) == (before.st_mode, before.st_uid)
    backups = sorted(home.glob(".kemory/backups/*/*"))
    assert len(backups) == BACKUPS_PER_FILE
    assert backups[-1].read_bytes() == change.before
    assert not any(path.stat().st_mode & 0o077 for path in home.glob(".kemory/**/*"))
    assert {path.name for path in home.iterdir()} == {".kemory", "config.json", "link.json"}


@pytest.mark.parametrize("run", [preview, apply])
def test_a_read_only_file_is_refused_only_if_it_must_change(config, run):
    apply(install(config, "a"))
    config.chmod(0o444)
    assert not run(install(config, "a")).changed
    with pytest.raises(BadFile, match=r"config\.json.*read-only"):
        run(install(config, "b"))


def test_a_folder_in_the_way_is_refused(home):
    with pytest.raises(BadFile, match="not a regular file"):
        apply(install(home, "a"))


def test_a_write_by_the_client_at_the_last_moment_is_kept(config, monkeypatch):
    chmod = os.chmod

    def client_writes_too(path, mode):
        chmod(path, mode)
        if Path(path).parent == config.parent and "late" not in servers(config):
            config.write_text('{"mcp": {"late": {}}}')

    monkeypatch.setattr(os, "chmod", client_writes_too)
    apply(install(config, "a"))
    assert servers(config) == {"late", "a"}


CHILD = """
import os, sys
from pathlib import Path
from kemory.editing.document import open_document
from kemory.editing.plan import Edit, apply
path = Path(sys.argv[1])
def add(name, value=1):
    def change(raw):
        document = open_document(path, raw)
        document.set(("mcp", name), value)
        return document.to_bytes()
    apply(Edit(path, change))
"""


def child(config, code):
    command = [sys.executable, "-B", "-c", CHILD + code, config]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_eight_processes_lose_nothing(config):
    children = [child(config, f"input()\nfor n in range(5): add(f'{p}-{{n}}')") for p in range(8)]
    for process in children:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[1] for process in children] == [""] * 8
    assert len(servers(config)) == 41


@posix
@pytest.mark.parametrize("write", [1, 2, 3])  # The backup, the undo record, the file.
def test_a_kill_leaves_the_old_file_and_no_litter_for_long(home, config, write):
    original = config.read_bytes()
    kill = f"""
calls = iter(range(1, 9))
os.fsync = lambda _: next(calls) == {write} and os.kill(os.getpid(), 9)
add("a")
"""
    process = child(config, kill)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert config.read_bytes() == original
    assert list(home.rglob("*tmp"))
    apply(install(config, "a"))
    assert not list(home.rglob("*tmp"))
    apply(removal(config, "a"))
    assert config.read_bytes() == original


@posix
@pytest.mark.parametrize("room", [10, 100, 1000])
def test_a_full_disk_leaves_the_old_file(home, config, room):
    original = config.read_bytes()
    limit = f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))\n"
    _, errors = child(config, limit + "add('a', 'x' * 2000)").communicate()
    assert "config.json was left alone: File too large" in errors
    assert config.read_bytes() == original
    assert not list(home.rglob("*tmp"))


@given(st.sampled_from([None, 2]), st.integers(0, 300), st.integers(0, 300))
def test_a_diff_shows_no_neighbour(indent, early, late):
    def neighbours(count):
        return {f"n{n}": {"command": "hidden", "args": ["hidden"]} for n in range(count)}

    data = {"mcp": neighbours(early), "other": neighbours(late), "last": "hidden"}
    path, before = Path("c.json"), json.dumps(data, indent=indent).encode()
    after = install(path, "ours").change(before)
    for diff in (Change(path, before, after).diff(), Change(path, after, before).diff()):
        assert '"ours"' in diff
        assert '"version"' in diff
        assert "hidden" not in diff


def test_a_diff_hides_a_key_inside_a_removed_entry():
    before = b'[mcp.k]\nAPI_KEY = "q8Zr2LmX0vTn4Ys7Wd1c"\n'
    diff = Change(Path("c.toml"), before, b"").diff()
    assert "-[mcp.k]" in diff
    assert "q8Zr" not in diff
