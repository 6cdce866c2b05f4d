import json
import os

import pytest

from tests.bridge.client import Bridge

REMOTE = "https://example.com/acme/shop"


@pytest.fixture
def shop(make_repo, monkeypatch):
    root = make_repo("shop", REMOTE)
    (root / "auth").mkdir()
    (root / "auth" / "secret_key.py").write_text("a = 1\nb = 2\n")
    monkeypatch.chdir(root)
    return root


def stale(bridge):
    return [item.get("stale_files") for item in bridge.data("recall_memory")["items"]]


def test_a_change_shows_everywhere_until_the_text_is_given_again(kemory, chat, shop):
    fact, file = "Signing is in auth/secret_key.py:12.", shop / "auth" / "secret_key.py"
    with Bridge() as bridge:
        stored = bridge.data("store_memory", content=fact)
        assert stored["metadata"] == {} and not stored["redacted"]
        file.write_bytes(b"a = 1\r\nb = 2\r\n")
        assert stale(bridge) == [None]
        file.write_text("a = 1\nb = 3\n")
        warning = "possibly stale: auth/secret_key.py changed"
        found = bridge.call("recall_memory", query="signing")
        assert warning in found["content"][0]["text"] and "crc" not in json.dumps(found)
        assert warning in chat(shop).start() and warning in kemory("ls").stdout
        assert warning in kemory("ask", "signing").stdout
        assert "crc" not in json.dumps(kemory.json("ask", "signing"))
        kemory("edit", stored["memory_id"], "--tag", "auth")  # Its metadata is redacted again.
        assert kemory.json("show", stored["memory_id"])["stale_files"] == ["auth/secret_key.py"]
        kemory("edit", stored["memory_id"], fact)
        assert stale(bridge) == [None]
        file.unlink()
        assert stale(bridge) == [["auth/secret_key.py"]]
        assert bridge.data("store_memory", content=fact)["dedup"]
        assert stale(bridge) == [None]


def test_which_names_count(shop, home):
    named = ["Makefile", "app/[id]/page.tsx", "my notes.md", "a.py", "b.py", "c.py", "d.py"]
    for name in [*named, "build", "../outside.py"]:
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text("old")
    if os.name != "nt":
        (shop / "link.py").symlink_to(home / "outside.py")
        os.mkfifo(shop / "pipe.py")
    text = (
        f"We build by the Makefile (app/[id]/page.tsx), `my notes.md`, 见a.py文件, {shop / 'b.py'},"
        " .\\c.py, ../outside.py, link.py, pipe.py, auth/ and missing.py."
    )
    with Bridge() as bridge:
        bridge.data("store_memory", content=text, metadata={"files": ["d.py", 7, "\0"]})
        bridge.data("store_memory", content="Always read a.py", namespace="user:preferences")
        for name in [*named, "build", "../outside.py"]:
            (shop / name).write_text("newer")
        personal, files = stale(bridge)
    assert personal is None and sorted(files) == sorted(named)


def test_another_clone_or_project_is_no_change(kemory, shop, make_repo):
    kemory("remember", "See auth/secret_key.py")
    clone = make_repo("clone", REMOTE)
    (clone / "auth").mkdir()
    (clone / "auth" / "secret_key.py").write_text("a = 1\nb = 2\n")
    for folder in (clone, make_repo("other")):
        (found,) = kemory.json("ls", "--all-projects", cwd=folder)["items"]
        assert "stale_files" not in found
