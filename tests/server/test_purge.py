"""What a purge leaves in an SQLite server's files. tests/real has PostgreSQL's."""

import io
import json
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from kemory.errors import Unavailable
from kemory.server.sqlite import database, rewriting
from kemory.server.store import open_store
from kemory.toolsets.importing.operation import import_file
from tests.conftest import eventually
from tests.server.test_store import found, vault_of

# The text index may share a word's first letters with the word before it.
WORD, IN_BYTES = "zzquokkaledger7", b"kkaledger7"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "server.db"


@pytest.fixture
def store(path):
    with closing(open_store(str(path))) as opened:
        yield opened


def is_on_disk(path):
    return any(IN_BYTES in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def add_notes(vault, count):
    notes = [{"content": " ".join(f"w{n}x{k}" for k in range(20))} for n in range(count)]
    import_file(vault, io.BufferedReader(io.BytesIO(json.dumps(notes).encode())), suffix=".json")


def secret_in(vault):
    memory_id = vault.store({"content": f"The {WORD} plan"})["memory_id"]
    vault.edit(memory_id, {"content": f"A long {WORD} plan. " * 500})
    return memory_id


def leave_a_stray_copy(path):
    """As SQLite does now and then when it moves a row, and as some builds do with every row."""
    with closing(sqlite3.connect(path)) as other:
        other.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE stray AS"
            f" SELECT '{WORD * 100_000}' AS text; DROP TABLE stray"
        )


@pytest.mark.parametrize("writes_in_each_gap", [1, 3])
def test_others_write_during_a_purge_which_leaves_no_word(
    store, path, monkeypatch, writes_in_each_gap
):
    written = []

    def write_meanwhile(_):
        with vault_of(store, "other") as other:
            for _ in range(writes_in_each_gap):
                written.append(other.store({"content": f"Meanwhile {len(written)}"}))

    monkeypatch.setattr(database, "_PAGES_AT_ONCE", 12)
    pauses = SimpleNamespace(monotonic=time.monotonic, sleep=write_meanwhile)
    monkeypatch.setattr(database, "time", pauses)
    with vault_of(store, "o") as vault:
        memory_id = secret_in(vault)
        vault.store({"content": "Keep this"})
        add_notes(vault, 1500)
        vault.database.rewrite()  # The index is now one segment, with the word at its end.
        assert is_on_disk(path)
        vault.purge(memory_id)
        assert not is_on_disk(path) and len(written) > 3
        assert found(vault, "keep") == ["Keep this"] and found(vault, "w1499x19")


@pytest.mark.parametrize("pages_at_once", [2, 100])
@pytest.mark.parametrize(
    "history",
    [
        [2000, 3, None, None, 2000, None],
        [2000, None, 700, None, 2000, 700, None, None, 2000, 3, 700, None],
    ],
)
def test_no_word_stays_however_the_index_has_grown(store, monkeypatch, history, pages_at_once):
    """A number stores so many words, and None purges the newest memory."""
    monkeypatch.setattr(database, "_PAGES_AT_ONCE", pages_at_once)
    kept = []
    with vault_of(store, "o") as vault:
        for number, size in enumerate(history):
            if size:
                filler = " ".join(f"w{number}y{n}" for n in range(size))
                stored = vault.store({"content": f"z{number}zquokka{number}x {filler}"})
                kept.append((stored["memory_id"], f"quokka{number}x".encode()))
            else:
                memory_id, word = kept.pop()
                vault.purge(memory_id)
                pages = vault.database.run("SELECT block FROM search_index_data")
                assert not any(word in page for (page,) in pages), number


def test_a_purge_that_a_reader_hinders_is_not_acknowledged(store, path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0)
    with vault_of(store, "o") as vault, closing(sqlite3.connect(path)) as reader:
        memory_id = secret_in(vault)
        reader.executescript("BEGIN; SELECT * FROM records")
        with pytest.raises(Unavailable):
            vault.purge(memory_id)
    assert database.rewrite_mark(str(path)).exists()


def test_stray_copies_go_once_the_server_is_quiet_even_after_a_restart(path, monkeypatch):
    with closing(open_store(str(path))) as store, vault_of(store, "o") as vault:
        leave_a_stray_copy(path)
        vault.purge(secret_in(vault))
    assert is_on_disk(path)
    monkeypatch.setattr(rewriting, "QUIET_SECONDS", 0.01)
    with closing(open_store(str(path))):
        eventually(lambda: not database.rewrite_mark(str(path)).exists())
        assert not is_on_disk(path)


def test_a_busy_server_puts_the_rewrite_off_but_not_for_ever(store, path, monkeypatch):
    monkeypatch.setattr(rewriting, "MOST_DELAYS", 3)
    still_due = []

    def write_instead_of_waiting(_):
        still_due.append(database.rewrite_mark(str(path)).exists())
        time.sleep(0.02)  # Files' times are coarse.
        vault.store({"content": f"Note {len(still_due)}"})
        return len(still_due) == 5

    with vault_of(store, "o") as vault:
        vault.purge(secret_in(vault))
        rewriting.rewrite_when_due(str(path), SimpleNamespace(wait=write_instead_of_waiting))
    assert still_due == [True] * 4 + [False]


def test_the_operator_need_not_wait(store, path, kemory):
    leave_a_stray_copy(path)
    assert kemory.json("server", "scrub", "--database", str(path)) == {"status": "rewritten"}
    assert not is_on_disk(path)
