import json
import os
import shutil
import subprocess
import sys

import pytest

from kemory import files
from tests.conftest import KEMORY
from tests.patching.conftest import CART, DISCOUNT, TOKEN

NEW = {"path": "docs/new/notes.txt", "content": "Cheaper.\n"}


def message(result):
    return result["error"]["message"]


def test_plan_apply_and_undo(shop, home):
    shop.run("remember", "A discount on the total is ten percent.")
    raw = f'\ufeffimport os\r\nKEY = "{TOKEN}"\r\nodd = 1\nLAST = 1'.encode()
    shop.put("run.py", raw).chmod(0o750)
    shop.put("old.txt", "Old.\n").chmod(0o640)
    shop.put(".env", "TOTAL_DISCOUNT=never-sent\n")
    before = shop.snapshot()
    around = {"old": 'os\nKEY = "[REDACTED]"\nodd = 1\nLAST = 1', "path": "run.py"}
    around["new"] = 'os, re\nKEY = "[REDACTED]"\nodd = 1\nLAST = 2\nMORE = 3'
    gone = {"path": "old.txt", "delete": True}
    made = shop.plan(DISCOUNT, around, NEW, gone, files=["run.py", "old.txt"])
    sent = shop.provider.sent()
    assert CART in sent and "ten percent" in sent.partition("<kemory-notes>")[2]
    (saved,) = (home / ".kemory" / "patches").glob("*.plan.json")
    assert TOKEN not in sent + json.dumps(made) + saved.read_text() and "never-sent" not in sent
    assert [one["action"] for one in made["files"]] == ["edit", "edit", "create", "delete"]

    shop.apply(agrees=lambda: False, status=1)
    assert "+    return sum(prices) * 0.9" in shop.before_the_question
    assert shop.snapshot() == before

    assert shop.apply()["applied"]
    wanted = f'\ufeffimport os, re\r\nKEY = "{TOKEN}"\r\nodd = 1\nLAST = 2\r\nMORE = 3'.encode()
    after = shop.snapshot()
    assert after[shop.root / "run.py"] == (wanted, before[shop.root / "run.py"][1])
    assert after[shop.root / NEW["path"]] == (b"Cheaper.\n", before[shop.root / "cart.py"][1])
    assert shop.root / "old.txt" not in after
    shop.apply(status=6)

    shop.put(NEW["path"], "Mine.\n")
    assert "edited after the patch" in message(shop.apply("--undo", status=7))
    shop.put(NEW["path"], "Cheaper.\n")
    assert shop.snapshot() == after
    shop.apply("--undo")
    assert shop.snapshot() == before
    shop.apply("--undo", status=6)


def test_the_model_may_read_more_and_correct_itself(shop):
    shop.put("zebra.txt", "Stripes.\n")
    shop.put(".gitignore", "local.txt\n")
    shop.put("local.txt", "Unsent.\n")
    asking = json.dumps({"read": ["zebra.txt", "local.txt", "../x"]}, indent=1)
    shop.provider.say(f"Let me {{see}}.\n```json\n{asking}\n```")
    shop.provider.say("I cannot write JSON.")
    made = shop.plan({"path": "zebra.txt", "old": "Stripes", "new": "Spots"})
    assert made["usage"]["input_tokens"] == 360 and made["saved"]
    assert "Stripes" not in shop.provider.sent(0) and "Stripes" in shop.provider.sent(1)
    assert "Unsent" not in shop.provider.sent() and "not a JSON" in shop.provider.sent()


def test_a_plan_that_cannot_be_applied_is_not_saved(shop):
    refused = shop.plan(DISCOUNT, {"path": "../out.txt", "content": ""}, tries=4, status=1)
    assert "../out.txt" in message(refused)
    assert not shop.plan()["saved"]
    shop.apply(status=6)


def test_a_file_that_changed_is_refused_up_to_the_last_moment(shop):
    shop.plan(NEW, DISCOUNT)
    edited = shop.apply(agrees=lambda: shop.put("cart.py", CART + "# Mine\n"), status=7)
    assert "cart.py has changed" in message(edited) and not (shop.root / "docs").exists()
    assert "cart.py has changed" in message(shop.apply(status=7))
    shop.put("cart.py", CART)
    shop.put(NEW["path"], "Mine.\n")
    assert "notes.txt has changed" in message(shop.apply(status=7))


def test_a_full_disk_leaves_no_file_changed(shop, monkeypatch):
    shop.plan(DISCOUNT, NEW)
    before, write = shop.snapshot(), files.write_atomic

    def fill_up(path, *arguments, **options):
        if str(path) == str(shop.root / NEW["path"]):
            raise OSError(28, "No space left on device")
        write(path, *arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(files, "write_atomic", fill_up)
        assert "No space" in message(shop.apply(status=1))
    assert shop.snapshot() == before
    shop.apply("--undo", status=6)
    assert shop.apply()["applied"]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_between_two_files_leaves_none_changed_or_a_way_back(shop, monkeypatch, presses):
    shop.plan(DISCOUNT, NEW)
    before, write, writes = shop.snapshot(), files.write_atomic, []

    def interrupted(path, *arguments, **options):
        if str(path).startswith(str(shop.root)):
            writes.append(path)
            if 1 < len(writes) <= 1 + presses:  # The second press stops the putting back.
                raise KeyboardInterrupt
        write(path, *arguments, **options)

    monkeypatch.setattr(files, "write_atomic", interrupted)
    shop.apply(status=130)
    shop.apply("--undo", status=6 if presses == 1 else 0)
    assert shop.snapshot() == before


def kept(home):
    folders = ("patches", "backups", "locks", "undo")
    return {path for folder in folders for path in (home / ".kemory" / folder).glob("*")}


def patch_in(shop, root):
    os.chdir(root)
    shop.root = root
    shop.put("cart.py", CART)
    shop.plan(DISCOUNT, NEW)
    shop.apply()


def test_what_was_kept_for_a_deleted_checkout_goes_after_a_month(shop, home, make_repo):
    patch_in(shop, first := shop.root)
    of_the_first = kept(home)
    patch_in(shop, make_repo("second"))
    of_the_second = kept(home) - of_the_first
    shutil.rmtree(first)
    patch_in(shop, make_repo("third"))
    assert of_the_first <= kept(home)
    for path in kept(home):
        os.utime(path, (0, 0))
    patch_in(shop, make_repo("fourth"))
    assert not of_the_first & kept(home) and of_the_second <= kept(home)


@pytest.mark.skipif(os.name == "nt", reason="needs a second file system")
def test_an_old_patch_on_an_unplugged_drive_can_still_be_undone(shop, home, make_repo):
    patch_in(shop, root := make_repo("drive/shop"))
    for path in kept(home):
        os.utime(path, (0, 0))
    drive, away = root.parent, root.parent.rename(home / "away")
    drive.symlink_to("/dev")  # As after an unmount, another file system shows in its place.
    patch_in(shop, make_repo("other"))
    drive.unlink()
    away.rename(drive)
    os.chdir(root)
    shop.apply("--undo")
    assert (root / "cart.py").read_text() == CART


def test_a_purge_leaves_nothing_of_a_patch(shop, home):
    patch_in(shop, shop.root)
    shop.run("uninstall", "--purge", "--yes")
    assert not kept(home)


def test_an_apply_that_was_killed_can_be_undone(shop):
    shop.plan(DISCOUNT, NEW)
    before = shop.snapshot()
    program = """import os, pathlib
from kemory.toolsets.patching import applying
write = applying.editing.apply
applying.editing.apply = lambda edit: (write(edit), os._exit(9))
root = pathlib.Path.cwd()
applying.apply(root, *applying.pending(root))"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert "--undo" in message(shop.apply(status=7))
    shop.apply("--undo")
    assert shop.snapshot() == before


def test_validation_is_the_projects_command_and_is_shown_first(shop):
    shop.plan(DISCOUNT, {"path": "Makefile", "content": "test:\n\ttouch chosen-by-the-model\n"})
    assert "No test command" in message(shop.apply("--validate", status=2))
    shop.put("go.mod", "module shop\n")
    shop.apply("--validate", agrees=lambda: False, status=1)
    assert "permissions: go test ./..." in shop.before_the_question
    assert "Makefile decides what" in shop.before_the_question

    command = f'"{sys.executable}" -B -c "import cart; print(1); assert cart.total([10]) == 10"'
    failed = shop.apply("--test-command", command, status=1)
    assert failed["applied"] and not failed["validation"]["passed"] and "--undo" in shop.stderr
    shop.apply("--undo")
    shop.plan(NEW)
    assert shop.apply("--test-command", command)["validation"]["passed"]


@pytest.mark.skipif(os.name == "nt", reason="No pseudo-terminal")
def test_only_a_terminal_can_agree(shop, kemory, monkeypatch):
    shop.plan(DISCOUNT)
    assert "Only a person" in kemory("code", "apply", stdin="y\n", status=5).stderr
    assert "No such option" in message(shop.apply("--yes", status=2))
    monkeypatch.setenv("GEMINI_CLI", "1")
    shop.apply(status=5)
    monkeypatch.delenv("GEMINI_CLI")
    assert (shop.root / "cart.py").read_text() == CART
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    subprocess.run([KEMORY, "code", "apply"], stdin=terminal, stderr=terminal, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "0.9" in (shop.root / "cart.py").read_text()
