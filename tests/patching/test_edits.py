from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kemory.errors import UsageError
from kemory.redaction import MARK
from kemory.toolsets.patching import patch
from kemory.toolsets.patching.source import Source
from tests.patching.conftest import TOKEN

OTHER = "ghp_" + "z9Y8x7" * 6


def changed(root, *edits):
    seen = {p.name: patch.digest(p.read_bytes()) for p in root.iterdir() if p.is_file()}
    return patch.changes(root, list(edits), seen)


def test_paths_that_a_patch_cannot_touch(make_repo, home, monkeypatch):
    root = make_repo("shop")
    (root / "out").symlink_to(home)
    (root / "inside").symlink_to(root / ".git")
    (root / "dangling").symlink_to(home / "absent")
    (root / "file").write_text("")
    monkeypatch.setenv("KEMORY_HOME", str(root / "state"))
    for name in [
        *("../a", "a/../../b", str(home / "a"), "", "a//b", "C:/a", "a\\..\\b", "a\nb", "x" * 300),
        *(".git/hooks/pre-commit", "sub/.GIT/config", ".git./config", "GIT~1/config", "NUL.txt"),
        *(".g\u200cit/config", ".env", "app/.ENV.local", "id_rsa", "tls/a.pem", ".ssh/config"),
        *("out/a", "inside/config", "dangling", "file/a", "state/verified-rules.json"),
    ]:
        with pytest.raises(UsageError, match="cannot touch"):
            changed(root, {"path": name, "content": "x"})


def test_every_file_that_a_client_runs_brings_a_warning(make_repo):
    import tomllib

    hosts = [tomllib.loads(p.read_text()) for p in Path(__file__).parents[2].glob("hosts/*.toml")]
    tables = [table for host in hosts for table in host.values() if isinstance(table, dict)]
    named = [table["project_file"] for table in tables if "project_file" in table]
    names = [name for one in named for name in ([one] if isinstance(one, str) else one)]
    assert ".mcp.json" in names
    root = make_repo("shop")
    for name in [*names, "hooks/pre-push", ".github/workflows/a.yml", "sub/Claude.MD"]:
        assert changed(root, {"path": name, "content": "x"})[0].warnings, name
    assert not changed(root, {"path": "src/a.py", "content": "x"})[0].warnings


@pytest.mark.parametrize(
    "edits",
    [
        [{"path": "a", "old": f'one = "{MARK}"', "new": f'uno = "{MARK}"'}],
        [{"path": "a", "old": "[dev]", "new": f'[dev]\ncopy = "{MARK}"'}],
        [
            {
                "path": "a",
                "old": f'[dev]\nk = "{MARK}"\n[prod]',
                "new": f'[prod]\nk = "{MARK}"\n[dev]',
            }
        ],
        [{"path": "b", "content": f'one = "{MARK}"'}],
        [{"path": "a", "content": "Over all of it."}],
        [{"path": "a", "old": TOKEN, "new": ""}],
        [{"path": "a", "old": "k = ", "new": "twice"}],
        [{"path": "b", "content": "x"}, {"path": "B", "content": "y"}],
        [{"path": "b", "content": "x"}, {"path": "b/c", "content": "y"}],
        [{"path": "b", "content": "\ud800"}],
        [{"path": "b", "delete": True}],
        [{"path": "a", "delete": False}],
        [{"path": 1, "content": ""}],
    ],
)
def test_edits_that_are_refused(home, edits):
    (home / "a").write_text(f'one = "{TOKEN}"\n[dev]\nk = "{TOKEN}"\n[prod]\nk = "{OTHER}"\n')
    with pytest.raises(UsageError):
        changed(home, *edits)


def test_a_secret_may_be_removed_and_nothing_added_is_hidden(home):
    (home / "a").write_text(f'key = "{TOKEN}"\n', encoding="utf-16")
    new = 'env()\npassword = "s3cr3t-$(evil)"\r\x1b[2K\u202e\u200b'
    (change,) = changed(home, {"path": "a", "old": f'"{MARK}"', "new": new})
    assert change.after.decode("utf-16") == f"key = {new}\n"
    assert '$(evil)"‹U+000D›‹U+001B›[2K‹U+202E›‹U+200B›' in change.diff
    assert TOKEN not in change.diff and "secret" in change.warnings[0]


KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----"
PARTS = ["a", "b ", "\n", "\n", "\r\n", f" {TOKEN} ", f" {OTHER} ", f"\n{KEY}\n", MARK]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(PARTS), max_size=10).map("".join),
    st.lists(st.sampled_from(["a", "c", "\n", f" {MARK} "]), max_size=4).map("".join),
    st.data(),
)
def test_an_edit_does_what_it_shows_and_writes_no_mark(text, new, data):
    source = Source("a", text.encode())
    assert source.content == text.encode()
    shown = source.shown
    start = data.draw(st.integers(0, len(shown)))
    end = data.draw(st.integers(start, len(shown)))
    try:
        source.replace(shown[start:end], new)
    except UsageError:
        assert source.content == text.encode()
    else:
        assert source.shown == shown[:start] + new + shown[end:]
        assert source.content.decode().count(MARK) <= text.count(MARK)
