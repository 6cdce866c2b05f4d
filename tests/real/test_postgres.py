"""What only PostgreSQL has: replicas that start together, restarts, pgvector and its errors."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from kemory.errors import KemoryError, Unavailable
from kemory.server.postgres import pool, vectors
from kemory.server.store import CONNECTIONS, open_store
from tests.conftest import eventually
from tests.real.postgres import PASSWORD, Postgres
from tests.real.programs import tool
from tests.server.running import Server
from tests.server.test_store import found, vault_of

CAR = "My car would not start this morning"


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def store(url):
    with closing(open_store(url)) as opened:
        yield opened


@pytest.fixture
def with_model(monkeypatch):
    monkeypatch.setenv("KEMORY_EMBEDDING_MODEL", str(tool("model")))


def value(store, sql):
    with store.database() as database:
        return database.value(sql)


def test_replicas_may_start_together_and_a_newer_format_is_refused(url):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: open_store(url).close(), range(6)))
    with closing(open_store(url)) as running:
        value(running, "INSERT INTO vault_format VALUES (99)")
        with pytest.raises(KemoryError, match="newer kemory"), vault_of(running, "o") as vault:
            vault.store({"content": "Too late"})
    with pytest.raises(KemoryError, match="newer kemory"):
        open_store(url)


def test_it_is_unavailable_while_postgres_is_down_and_then_recovers(monkeypatch):
    def recall():
        with vault_of(store, "o") as vault:
            return found(vault, "car")

    def recall_if_up():
        with suppress(Unavailable):
            return recall()

    monkeypatch.setattr(pool, "WAIT_SECONDS", 2)
    with Postgres() as own, closing(open_store(own.new_database())) as store:
        with ExitStack() as held:
            vaults = [held.enter_context(vault_of(store, "o")) for _ in range(CONNECTIONS)]
            with pytest.raises(Unavailable):
                recall()
            vaults[0].store({"content": CAR})
        own.restart()
        assert recall() == [CAR]
        with vault_of(store, "o") as vault, pytest.raises(Unavailable), vault.database:
            vault.store({"content": "A car that was never acknowledged"})
            own.stop(crash=True)
        with pytest.raises(Unavailable):
            recall()
        own.start()
        assert eventually(recall_if_up) == [CAR]


def test_no_error_quotes_a_password_or_a_value(url, store):
    for password in ("hunter2", "hunter2%zz", "a hunter2"):
        with pytest.raises(KemoryError, match="password") as refusal:
            open_store(url.replace(PASSWORD, password))
        assert "hunter2" not in "".join(traceback.format_exception(refusal.value, limit=0))
    with store.database() as database, pytest.raises(KemoryError) as refusal:
        database.run("INSERT INTO users (id) VALUES (?)", ("hunter2",))
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value, limit=0))


def test_a_write_that_failed_in_part_is_not_acknowledged(store):
    with vault_of(store, "o") as vault, pytest.raises(KemoryError, match="none was kept"):
        with vault.database, suppress(KemoryError):
            vault.store({"content": CAR})
            vault.database.run("SELECT 1 / 0")
        pytest.fail("It was acknowledged.")


def test_a_scrub_takes_a_purged_text_out_of_the_tables_files(postgres, url, store, kemory):
    def is_on_disk():
        value(store, "CHECKPOINT")
        files = (postgres.folder / "data/base" / str(database_id)).iterdir()
        return any(b"quokka" in file.read_bytes() for file in files)

    database_id = value(store, "SELECT oid FROM pg_database WHERE datname = current_database()")
    with vault_of(store, "o") as vault:
        vault.store({"content": CAR})
        secret = {"content": "The quokka ledger", "namespace": "user:quokka"}
        memory_id = vault.store(secret)["memory_id"]
        vault.edit(memory_id, {"content": "The second quokka ledger"})
        vault.database.run("ANALYZE")
        vault.purge(memory_id)
    value(store, "VACUUM ANALYZE")
    assert is_on_disk()
    kemory("server", "scrub", "--database", url)
    assert not is_on_disk()
    with vault_of(store, "o") as vault:
        assert found(vault, "car") == [CAR]


@pytest.mark.parametrize("exact_up_to", [0, 5000])
def test_a_small_tenant_gets_its_nearest(url, store, with_model, monkeypatch, exact_up_to):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(vectors, "SHORTLIST", 20)
    with vault_of(store, "small") as vault:
        memory_id = vault.store({"content": CAR})["memory_id"]
    with vault_of(store, "large") as vault:
        for number in range(60):
            vault.store({"content": f"Vehicle trouble number {number}"})
    with closing(open_store(url)) as replica:
        store.embedding.start()
        replica.embedding.start()
        eventually(lambda: value(store, "SELECT count(*) FROM vectors") == 61)
    with vault_of(store, "large") as vault:
        assert len(found(vault, "automobile problem", "dense")) == 10
    with vault_of(store, "small") as vault:
        assert found(vault, "vehicle trouble", "dense") == [CAR]
        vault.edit(memory_id, {"content": "Bake the bread for an hour"})
        assert found(vault, "vehicle trouble", "dense") == []
        eventually(lambda: found(vault, "oven loaf", "dense"))
        vault.purge(memory_id)
    assert value(store, "SELECT count(*) FROM vectors") == 60


def test_vectors_of_another_model_and_size_are_replaced(store, with_model):
    with vault_of(store, "o") as vault:
        vault.store({"content": CAR})
    value(
        store,
        "CREATE EXTENSION vector; ALTER TABLE vectors ADD vector halfvec(2);"
        "INSERT INTO vectors SELECT record, '[1,0]' FROM unembedded; DELETE FROM unembedded;"
        "INSERT INTO vector_model VALUES ('another')",
    )
    store.embedding.start()
    with vault_of(store, "o") as vault:
        assert eventually(lambda: found(vault, "vehicle trouble", "dense")) == [CAR]


@pytest.mark.parametrize("has_pgvector", [True, False])
def test_a_server_goes_by_meaning_or_says_why_not(url, tmp_path, has_pgvector):
    name = url.rpartition("@/")[2].partition("?")[0]
    with psycopg.connect(url, autocommit=True) as superuser:  # Only one may add the extension.
        superuser.execute(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        superuser.execute(f"ALTER DATABASE {name} OWNER TO {name}")
        if has_pgvector:
            superuser.execute("CREATE EXTENSION vector")
    model = {"KEMORY_EMBEDDING_MODEL": str(tool("model"))}
    with Server(tmp_path / "s", url.replace("//kemory:", f"//{name}:"), env=model) as server:
        ada = server.client(server.add_user("ada@example.com"))

        def search(query):
            return ada.post("/api/v1/memories/search", json={"query": query}).json()["items"]

        ada.post("/api/v1/memories", json={"content": CAR})
        assert search("cars")
        eventually(lambda: bool(search("vehicle trouble")) == has_pgvector)
        assert ("lacks pgvector" in server.log) != has_pgvector
        assert PASSWORD not in server.log
