"""Recall, hooks and import as the vault grows."""

import sqlite3
import statistics

import numpy
import psutil

from bench.harness import Row, check, p95
from bench.samples import note, question, turn

SIZES = (1_000, 100_000)
WARM_STARTS, HOOK_STARTS, COMMAND_STARTS = 5, 4, 20
MODEL_MEGABYTES = 135
REALLY_EMBEDDED = 1_000


def run(bench, sizes=SIZES):
    for size in sizes:
        bench.env["KEMORY_HOME"] = str(bench.home / str(size))
        for row in at_size(bench, size):
            row.case = f"{size:,}: {row.case}"
            yield row


def at_size(bench, size):
    bench.use_model(False)
    rows = ({"content": note(n), "session_id": f"s{n // 20}"} for n in range(size))
    yield Row("import", f"{bench.load(rows):.1f} s")

    def asked(number):
        """A question, and the start of the note that it is about."""
        about = (number * 7919) % size
        return question(about), note(about)[:60]

    def capture(number):
        transcript = bench.home / f"{size}-{number}.jsonl"
        transcript.write_text(turn(f"Look into {note(size + number)}"))
        return bench.hook("capture", session_id=f"c{number}", transcript_path=transcript)

    def start(number):
        return bench.hook("session-start", expect=note(size - 1)[:60], session_id=f"b{number}")

    def prompt(number):
        return bench.hook("prompt", session_id=f"p{number}", prompt=asked(number)[0])

    def command(number):
        return bench.kemory("recall", asked(number)[0])

    yield bench.in_starts("session start", start, HOOK_STARTS)
    yield bench.in_starts("prompt hook", prompt, HOOK_STARTS)
    yield bench.in_starts("capture", capture, HOOK_STARTS)
    yield bench.in_starts("`recall` by words", command, COMMAND_STARTS)
    with bench.bridge() as bridge:
        yield warm_recall(bench, bridge, "MCP recall by words", asked, size)
    give_vectors(bench)
    with bench.bridge() as bridge:
        yield warm_recall(bench, bridge, "MCP recall with the model", asked, size)
        megabytes = psutil.Process(bridge.process.pid).memory_info().rss / 1e6
    limit = (f"≤ {MODEL_MEGABYTES} MB", megabytes <= MODEL_MEGABYTES) if size == SIZES[0] else ()
    yield Row("bridge with the model, resident", f"{megabytes:.0f} MB", "", *limit)


def warm_recall(bench, bridge, name, asked, size):
    hits = []

    def recall(number):
        query, wanted = asked(number)
        seconds = bridge.timed("kemory_recall_memory", query=query)
        hits.append(wanted in bridge.reply["content"][0]["text"])
        return seconds

    times, starts = bench.in_turns(recall, bench.bare_start)
    check(statistics.mean(hits) > 0.8, f"{name} found only {sum(hits)} of {len(hits)}")
    row = bench.row(name, times, starts, "starts")
    if size == 100_000:
        row.target = f"p95 ≤ {WARM_STARTS} starts"
        row.met = p95(times) <= WARM_STARTS * statistics.median(starts)
    return row


def give_vectors(bench, really_embedded=REALLY_EMBEDDED):
    """Embedding a million notes takes an hour, so the older ones get made-up vectors."""
    vault = sqlite3.connect(f"{bench.env['KEMORY_HOME']}/vault.db")
    older = sorted(seq for (seq,) in vault.execute("SELECT seq FROM records"))[:-really_embedded]
    hide = f"UPDATE records SET status = ? WHERE seq <= {max(older, default=0)}"
    with vault:
        vault.execute(hide, ("forgotten",))
        vault.execute(f"DELETE FROM unembedded WHERE record <= {max(older, default=0)}")
    bench.use_model(True)
    chance = numpy.random.default_rng(1)
    vectors = (chance.integers(-127, 127, 384, numpy.int8) for _ in older)
    with vault:
        vault.execute(hide, ("active",))
        vault.executemany(
            "INSERT INTO vectors (record, signs, vector) VALUES (?, ?, ?)",
            (
                (seq, numpy.packbits(vector > 0).tobytes(), vector.tobytes())
                for seq, vector in zip(older, vectors, strict=True)
            ),
        )
    vault.close()
