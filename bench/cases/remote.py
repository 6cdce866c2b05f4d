"""What an agent waits for with a remote vault, beside the Go original on the same one.

The vault is a loopback mock that waits one round trip for each request, and two more for each new
connection, as TCP and TLS 1.3 would.
"""

import os
import shutil
from pathlib import Path

from bench.harness import ROOT, check
from bench.samples import turn
from tests.remote.background import settle
from tests.remote.conftest import sign_in
from tests.remote.mock_server import Fault
from tests.remote.mock_vault import MockVault

ORIGINAL = Path(os.environ.get("KEMORY_TEST_TOOLS") or ROOT / ".tools", "original/bin/kemory")
SUMMARY = "Releases are cut on Thursdays."
MAX_RUNS = 10  # Each one also waits for the background work that it started.
UNIT = "× the original"


def run(bench):
    check(ORIGINAL.exists(), f"{ORIGINAL} is missing: run .ci/install-tools")
    bench.runs = min(bench.runs, MAX_RUNS)
    yield without_a_vault(bench, "--version", "kemory")
    yield without_a_vault(bench, "--help", "recall")
    for milliseconds in (40, 0):
        with MockVault() as vault:
            sign_in(bench.home, vault)
            yield from at_distance(bench, vault, milliseconds)


def without_a_vault(bench, flag, expect):
    def case(program):
        return lambda _number: bench.run(program, flag, expect=expect)

    return bench.compare(f"`{flag}`", case(bench.programs / "kemory"), case(ORIGINAL), UNIT)


def at_distance(bench, vault, milliseconds):
    ours, ports = bench.programs / "kemory", set()

    def delay(request):
        trips = 1 if request.port in ports else 3
        ports.add(request.port)
        return Fault(stall=trips * milliseconds / 1000)

    def hook(program, name, expect="", **payload):
        arguments = ["--env", "team", "hook", name, "--agent", "claude-code"]
        return bench.run(program, *arguments, stdin=bench.payload(**payload), expect=expect)

    def session_start(program, _number):
        return hook(program, "session-start", SUMMARY, hook_event_name="SessionStart")

    def capture(program, number):
        session = f"{milliseconds}-{number}-{program == ours}"
        transcript = bench.home / f"{session}.jsonl"
        transcript.write_text("".join(turn(f"Rename helper {session} {n}.") for n in range(3)))
        seconds = hook(program, "capture", session_id=session, transcript_path=transcript)
        settle(bench.home)
        check(f"{session} 2." in vault.contents()[-1], f"{program} stored {vault.contents()[-1]}")
        return seconds

    def tools_listed(program, _number):
        return bench.tools_listed("kemory_recall_memory", program, "--env", "team", "mcp", "serve")

    def warm_call(program, _number):
        with bench.bridge(program, "--env", "team", "mcp", "serve") as bridge:
            for _ in range(4):
                seconds = bridge.timed("kemory_recall_memory", query="release", limit=1)
            return seconds

    def recall(program, _number):
        return bench.run(program, "--env", "team", "recall", "releases", expect=SUMMARY)

    def row(name, case, target=None, cold=False):
        def timed(program, number):
            settle(bench.home)
            if cold:
                shutil.rmtree(bench.home / ".kemory" / "cache", ignore_errors=True)
            return case(program, number)

        cases = (lambda n: timed(ours, n), lambda n: timed(ORIGINAL, n))
        target = target if milliseconds else None
        return bench.compare(f"{name}, {milliseconds} ms away", *cases, UNIT, target)

    vault.summaries["user:preferences"] = SUMMARY
    vault.add(SUMMARY)
    vault.chaos = delay
    yield row("Session start, cold cache", session_start, cold=True)
    yield row("Tools listed, cold cache", tools_listed, cold=True)
    yield row("Session start", session_start, 0.25)
    yield row("Capture", capture, 0.25)
    yield row("Tools listed", tools_listed, 0.25)
    yield row("Warm tool call", warm_call, 1.1)
    yield row("`recall`", recall)
