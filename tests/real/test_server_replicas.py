"""Two replicas on one PostgreSQL, under load, while one is killed and the database crashes."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.conftest import eventually
from tests.server.running import Server

MEMORIES = "/api/v1/memories"
CLIENTS, USERS = 32, 4
WRITES_A_STAGE, MOST_WRITES_EACH = 100, 500


@pytest.fixture
def replicas(postgres, tmp_path):
    url = postgres.new_database()
    with (
        Server(tmp_path / "a", url, "--rate", 0) as one,
        Server(tmp_path / "b", url, "--rate", 0) as other,
    ):
        yield one, other


class Load:
    """Each client stores and rates in turn. A repeated rating would count twice, unlike a text."""

    def __init__(self, replicas):
        self.replicas, self.stopping = replicas, threading.Event()
        self.keys = [replicas[0].add_user(f"u{number}@example.com") for number in range(USERS)]
        self.stored, self.retried = {}, []

    def client(self, number):
        ways = [replica.client(self.keys[number % USERS]) for replica in self.replicas]
        ways = itertools.cycle(ways if number < CLIENTS // 2 else ways[::-1])
        for count in range(MOST_WRITES_EACH):
            content = f"Client {number} wrote note {count}"
            memory = self.write(ways, MEMORIES, {"content": content}, content)["memory_id"]
            self.write(ways, f"/api/v1/own/memories/{memory}/rate", {"rating": "up"}, memory)
            self.stored[memory] = content
            if self.stopping.is_set():
                return

    def write(self, ways, path, body, key):
        give_up = time.monotonic() + 60
        while time.monotonic() < give_up:
            status = "no reply"
            with suppress(httpx.TransportError):
                reply = next(ways).post(path, json=body, headers={"Idempotency-Key": key})
                if (status := reply.status_code) != 503:
                    assert reply.is_success, reply.text
                    return reply.json()
            self.retried.append(status)
            time.sleep(0.05)
        raise AssertionError("No replica took the write.")

    def advance(self, clients):
        wanted = len(self.stored) + WRITES_A_STAGE
        eventually(lambda: len(self.stored) >= wanted or any(one.done() for one in clients), 60)


def test_no_acknowledged_write_is_lost_or_doubled(postgres, replicas):
    load, (killed, survivor) = Load(replicas), replicas
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(load.client, number) for number in range(CLIENTS)]
        try:
            load.advance(clients)
            killed.process.kill()
            load.advance(clients)
            postgres.restart(crash=True)
            load.advance(clients)
        finally:
            load.stopping.set()
    for client in clients:
        client.result()

    exports = [survivor.client(key).get(f"{MEMORIES}/export?everything=true") for key in load.keys]
    kept = [memory for export in exports for memory in export.json()]
    assert sorted((one["memory_id"], one["content"]) for one in kept) == sorted(load.stored.items())
    assert {(one["rated_up"], len(one["history"])) for one in kept} == {(1, 1)}
    assert set(load.retried) == {"no reply", 503}


def test_a_key_revoked_on_one_replica_fails_on_the_other(replicas):
    one, other = replicas
    ada = one.client(one.add_user("ada@example.com"))
    made = ada.post("/api/v1/agents", json={"agent_name": "laptop"}).json()
    elsewhere = other.client(made["api_key"])
    assert elsewhere.get("/api/v1/me").status_code == 200
    assert ada.post(f"/api/v1/agents/{made['agent_id']}/revoke").status_code == 200
    assert elsewhere.get("/api/v1/me").status_code == 401
