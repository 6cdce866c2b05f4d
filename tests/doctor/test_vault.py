import os
import random
from contextlib import closing

import pytest

from kemory.vault import records
from kemory.vault.database import Database

PAGE, ROWS = 4096, 300


@pytest.fixture
def file(home):
    with closing(Database()) as database, database:
        for number in range(ROWS):
            draft = {"content": f"note{number} " + "filler " * 30, "namespace": "user:notes"}
            records.insert(database, draft, kind="memory", project="", author="test")
    return home / ".kemory/vault.db"


def overwrite(file, offset, content):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(content)


def spoil_a_page_of_records(file):
    overwrite(file, file.read_bytes().index(b"{}note150 ") // PAGE * PAGE, bytes(PAGE))


@pytest.mark.parametrize(
    ("plant", "at_least"),
    [
        (spoil_a_page_of_records, ROWS - 12),
        (lambda file: overwrite(file, 0, b"x" * 100), ROWS),
        (lambda file: os.truncate(file, file.stat().st_size - 5 * PAGE), ROWS - 60),
        (lambda file: file.write_bytes(b"not a database" * 999), 0),
    ],
    ids=["a page", "the header", "cut short", "all of it"],
)
def test_a_damaged_vault_is_salvaged_and_kept(plant, at_least, file, doctor, cli, kemory):
    plant(file)
    damaged = file.read_bytes()
    assert doctor.fixes("vault", "damaged")["search index"]["status"] == "pass"
    [kept] = file.parent.glob("vault.damaged-*.db")
    assert kept.read_bytes() == damaged
    said, saved = doctor.report["repairs"][0]["detail"], len(kemory.json("export"))
    assert saved >= at_least
    assert f"Recovered {saved} records" in said and kept.name in said
    assert ("missing from: records" in said) == (saved < ROWS)
    assert bool(cli("recall", "note7")["items"]) == bool(at_least)


def test_damage_anywhere_ends_in_a_sound_vault(file, doctor):
    sound, chance = file.read_bytes(), random.Random(1)
    for page in chance.sample(range(len(sound) // PAGE), 6):
        file.write_bytes(sound)
        overwrite(file, page * PAGE, chance.randbytes(PAGE))
        assert doctor("--fix", "--yes")["vault"]["status"] == "pass", (page, doctor.report)


def test_a_running_client_goes_on_with_the_recovered_vault(file, doctor, cli):
    spoil_a_page_of_records(file)
    with closing(Database()) as bridge:
        doctor.fixes("vault", "damaged")
        with bridge:
            draft = {"content": "written afterwards", "namespace": "user:notes"}
            records.insert(bridge, draft, kind="memory", project="", author="test")
    assert len(cli("recall", "afterwards")["items"]) == 1


def test_other_commands_point_to_the_repair(file, cli):
    overwrite(file, 0, b"x" * 100)
    assert "doctor --fix" in cli("ls", status=1)["error"]["message"]


def test_a_vault_from_a_newer_release_is_not_touched(file, doctor):
    with closing(Database()) as database:
        database.run("PRAGMA user_version = 999")
    before = file.read_bytes()
    doctor.finds("vault", "newer kemory")
    doctor("--fix", "--yes")
    assert file.read_bytes() == before


def test_an_index_that_is_out_of_step(file, doctor, cli):
    with closing(Database()) as database:
        database.run("DELETE FROM search_index WHERE rowid = 8")
    assert not cli("recall", "note7")["items"]
    doctor.fixes("search index", "1 record")
    assert cli("recall", "note7")["items"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_state_that_others_can_read(file, doctor):
    file.chmod(0o644)
    file.parent.chmod(0o755)
    doctor.fixes("file permissions", "vault.db")
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
