"""What an agent waits for, with the embedded vault and 200 memories."""

import json

import psutil

from bench.harness import Row, check
from bench.samples import sentence, turn

STARTS = 4
MAX_TOOLS, MAX_TOOLS_BYTES = 28, 20_000
IDLE_MEGABYTES = 30
SAME = 1.1  # Two equal cases measure this far apart.
SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"


def run(bench):
    bench.fill(sentence(number) for number in range(200))

    def capture(session, marker, more=""):
        transcript = bench.home / f"{session}.jsonl"
        with transcript.open("a") as file:
            file.write(turn(f"Rename the helper {marker} and update its callers. {more}"))
        payload = {"session_id": session, "transcript_path": transcript, "hook_event_name": "Stop"}
        seconds = bench.hook("capture", **payload)
        with bench.bridge() as bridge:
            found = bridge.call("kemory_recall_memory", query=marker, namespace="user:sessions")
        stored = " ".join(item["content"] for item in found["structuredContent"]["items"])
        check(f" {marker} " in stored and SECRET not in stored, f"capture stored {stored!r}")
        return seconds

    def session_start(number):
        payload = {"session_id": f"s{number}", "hook_event_name": "SessionStart"}
        return bench.hook("session-start", expect="Note 199:", source="startup", **payload)

    def tools_listed(_number):
        return bench.tools_listed("kemory_recall_memory")

    yield bench.in_starts("Capture", lambda n: capture(f"plain{n // 8}", f"plain{n}x"), STARTS)
    yield bench.in_starts(
        "Capture of a prompt with a secret",
        lambda n: capture(f"secret{n // 8}", f"secret{n}x", f"Use GITHUB_TOKEN={SECRET}"),
        STARTS,
    )
    yield bench.in_starts("Session start", session_start, STARTS)
    yield bench.in_starts("Launch to `tools/list`", tools_listed, STARTS)

    bench.kemory("toolsets", "enable", "all")
    yield bench.in_starts("Launch to `tools/list`, every toolset", tools_listed, STARTS)
    with bench.bridge() as bridge:
        tools = bridge.tools()
    check("kemory_ask_model" in [tool["name"] for tool in tools], tools)
    size = len(json.dumps(tools, separators=(",", ":")))
    target = f"≤ {MAX_TOOLS} tools, {MAX_TOOLS_BYTES:,} bytes"
    met = len(tools) <= MAX_TOOLS and size <= MAX_TOOLS_BYTES
    yield Row("That list", f"{len(tools)} tools, {size:,} bytes", "", target, met)
    bench.kemory("toolsets", "disable", "all")

    with bench.bridge() as bridge:
        bridge.tools()
        bridge.call("kemory_recall_memory", query="release")
        megabytes = psutil.Process(bridge.process.pid).memory_info().rss / 1e6
    target, met = f"≤ {IDLE_MEGABYTES} MB", megabytes <= IDLE_MEGABYTES
    yield Row("Idle bridge after a recall, resident", f"{megabytes:.1f} MB", "", target, met)

    with (bench.home / "large.jsonl").open("w") as file:
        file.writelines(turn(sentence(number), 100_000) for number in range(2000))
    yield bench.compare(
        "A later capture, 200 MB transcript",
        lambda n: capture("large", f"large{n}x"),
        lambda n: capture("small", f"small{n}x"),
        "× a small one",
        SAME,
    )
