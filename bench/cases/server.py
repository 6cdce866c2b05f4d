"""`kemory server` on both stores: how much it takes at 100,000 memories, and how well it finds."""

import contextlib
import json
import sqlite3
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg

from bench.cases.recall_quality import our_search, recall_at
from bench.harness import ROOT, Row, check, p95
from bench.samples import note, question
from tests.real.postgres import Postgres

SIZE, PER_IMPORT = 100_000, 10_000
CLIENTS, WORKERS = 8, 2
ALLOWED_LOSS = 0.02
MEMORIES = "/api/v1/memories"


def run(bench):
    with Postgres() as postgres:
        stores = {"SQLite": lambda: f"{bench.env['KEMORY_HOME']}/server.db"}
        stores["PostgreSQL"] = postgres.new_database
        for name in ("tuning", "held-out"):
            for label in ("words", "words and model"):
                yield from quality(bench, stores, name, label)
        bench.env["KEMORY_HOME"] = str(bench.home)
        bench.use_model(False)
        for store, new_database in stores.items():
            with serving(bench, new_database(), WORKERS) as client:
                for row in under_load(bench, client):
                    row.case = f"{store}, {SIZE:,}: {row.case}"
                    yield row


@contextlib.contextmanager
def serving(bench, database, workers=1):
    """A client with a new user's key."""
    user = bench.json("server", "add-user", "a@example.com", "--database", database)
    headers = {"X-API-Key": user["api_key"]}
    options = ["--database", database, "--port", "0", "--rate", "0", "--workers", str(workers)]
    command = [bench.programs / "kemory", "--output", "json", "server", "run", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=bench.env, **pipes) as process:
        try:
            printed = ""
            while not printed.endswith("}\n"):
                printed += (line := process.stdout.readline())
                check(line, "the server did not start")
            url, patient = json.loads(printed)["url"], httpx.HTTPTransport(retries=8)
            with httpx.Client(
                base_url=url, headers=headers, timeout=900, transport=patient
            ) as client:
                yield client
        finally:
            process.terminate()


def post(client, path, body):
    reply = client.post(path, json=body)
    check(reply.is_success, reply.text)
    return reply.json()


def quality(bench, stores, name, label):
    labelled = json.loads((ROOT / f"bench/data/coding-{name}.json").read_bytes())
    rows = [{"content": one["text"], "metadata": {"id": one["id"]}} for one in labelled["notes"]]
    bench.env["KEMORY_HOME"] = str(bench.home / f"{name} {label}")
    bench.use_model(label != "words")
    bench.load(rows)
    with bench.bridge() as bridge:
        [embedded] = recall_at([10], labelled, our_search(bridge))
    target = f"≥ {embedded:.3f} (embedded) - {ALLOWED_LOSS}"
    for store, new_database in stores.items():
        with serving(bench, database := new_database()) as client:
            post(client, "/api/v1/own/import", rows)
            if label != "words":
                wait_for_vectors(database)
            [share] = recall_at([10], labelled, labels_found(client))
        case = f"{store}, {name}: {label}, recall at 10"
        yield Row(case, f"{share:.3f}", "", target, share >= embedded - ALLOWED_LOSS)


def labels_found(client):
    def search(query):
        page = post(client, f"{MEMORIES}/search", {"query": query})
        return [memory["metadata"]["id"] for memory in page["items"]]

    return search


def wait_for_vectors(url):
    give_up = time.monotonic() + 300
    is_postgres = url.startswith("postgresql:")
    database = psycopg.connect(url, autocommit=True) if is_postgres else sqlite3.connect(url)
    with contextlib.closing(database):
        while database.execute("SELECT 1 FROM unembedded LIMIT 1").fetchall():
            check(time.monotonic() < give_up, "the server did not embed its memories")
            time.sleep(0.5)


def under_load(bench, client):
    start = time.perf_counter()
    for first in range(0, SIZE, PER_IMPORT):
        rows = [{"content": note(number)} for number in range(first, first + PER_IMPORT)]
        check(post(client, "/api/v1/own/import", rows)["added"] == PER_IMPORT, "a short import")
    yield Row("import, with making the notes", f"{time.perf_counter() - start:.1f} s")

    def store(number):
        content = note(SIZE + number)
        return post(client, MEMORIES, {"content": content})["content"] == content

    def recall(number):
        about = (number * 7919) % SIZE
        page = post(client, f"{MEMORIES}/search", {"query": question(about)})
        return note(about) in [memory["content"] for memory in page["items"]]

    yield at_once(bench, "store", store, 1)
    yield at_once(bench, "recall by words", recall, 0.8)


def at_once(bench, name, request, right_share):
    def timed(number):
        start = time.perf_counter()
        return request(number), time.perf_counter() - start

    count = bench.runs * CLIENTS
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(request, range(count, count + CLIENTS)))  # Warms each connection up.
        start = time.perf_counter()
        right, times = zip(*pool.map(timed, range(count)), strict=True)
        rate = count / (time.perf_counter() - start)
    check(statistics.mean(right) >= right_share, f"{name}: {sum(right)} of {count} were right")
    median = f"{statistics.median(times) * 1000:.0f} ms, {rate:.0f} requests/s"
    return Row(
        f"{name}, {CLIENTS} clients, {WORKERS} workers", median, f"{p95(times) * 1000:.0f} ms"
    )
