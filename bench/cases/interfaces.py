"""Every hook, MCP tool and documented route, on an empty vault and on two large ones.

A round goes through all cases in order, and gives each to the three vaults in turn. There are few
rounds whatever `--runs` says. What the cases store stays, so the empty vault gains a few memories.
"""

import contextlib
import json
import re
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from bench.cases.server import PER_IMPORT, post, serving
from bench.harness import Bench, Row, check, p95
from bench.samples import note, question, turn

SIZES = (0, 10_000, 100_000)
MAX_ROUNDS = 7
HOOK_STARTS = 4
EXPORT = "GET /api/v1/memories/export"  # It takes seconds, so it is run once.

# A name, its JSON arguments, and what the reply must hold. $n is the round, $question a new
# question about a stored note, and $id the first id in the last reply of a line that ends in >.
TOOLS = """
store_memory | {"content": "Heron$n: $question"} | Heron$n >
recall_memory | {"query": "Heron$n: $question"} | $id
get_context | {} | Heron$n
list_namespaces | {} | project
get_history | {"memory_id": "$id"} | created
rate_memory | {"target_id": "$id", "rating": "up"} | $id
delete_memory | {"memory_id": "$id"} | $id
propose_rule | {"text": "Never wipe disk $n"} | proposed
list_rules | {} | disk $n
record_decision | {"choice": "Use queue $n", "reason": "It keeps order"} | id
record_failure | {"error": "KeyError: part_$n", "fix": "Add key $n"} | resolved
record_note | {"text": "Warm cache $n first"} | id
set_goal | {"title": "Ship part $n"} | id
write_handoff | {"first_action": "Run test $n"} | id
read_journal | {"view": "decisions", "query": "queue $n"} | queue $n
join_team | {"me": "ann", "status": "On step $n"} | step $n
send_message | {"me": "bob", "to": "ann", "text": "Hello $n"} | id
read_messages | {"me": "ann"} | Hello $n
post_tasks | {"me": "bob", "tasks": [{"title": "Fix test $n"}]} | Fix test $n
list_tasks | {} | Fix test $n
work_on_task | {"me": "ann", "action": "claim"} | Fix test $n
search_code | {"query": "total"} | cart.py
find_symbol | {"name": "total"} | cart.py
outline_code | {"path": "cart.py"} | total
"""
HOOKS = """
session-start | {"session_id": "s$n"} | First action: Run test
prompt | {"session_id": "p$n", "prompt": "$question"} | kemory-notes
capture | {"session_id": "c$n", "transcript_path": "$transcript"} |
failure | {"tool_name": "Bash", "error": "KeyError: part_$n"} | Add key $n
guard | {"tool_name": "Bash", "tool_input": {"command": "wipe all"}} | No wiping
"""
ROUTES = """
GET /health/live | null |
GET /health/ready | null |
GET /metrics | null | kemory_
GET /api/v1/server | null | version
GET /api/v1/me | null | a@example.com
GET /api/v1/me/orgs | null | id
GET /api/v1/residency/cell | null | is_home_cell
PUT /api/v1/user/telemetry-preference | {"opted_in": false} | false
GET /api/v1/user/telemetry-preference | null | false
POST /api/v1/agents | {"agent_name": "agent$n"} | api_key >
GET /api/v1/agents | null | $id
POST /api/v1/agents/{agent_id}/approve | null | $id
POST /api/v1/agents/{agent_id}/rotate-key | null | api_key
POST /api/v1/agents/{agent_id}/revoke | null | $id
DELETE /api/v1/agents/{agent_id} | null |
POST /api/v1/memories | {"content": "Heron$n: $question", "namespace": "shared"} | Heron$n >
POST /api/v1/memories/search | {"query": "Heron$n: $question"} | $id
POST /api/v1/ask | {"query": "Heron$n: $question"} | Heron$n
GET /api/v1/memories/{memory_id} | null | Heron$n
GET /api/v1/memories/{memory_id}/similar | null | [
PUT /api/v1/memories/{memory_id} | {"content": "Heron$n has left"} | has left
GET /api/v1/memories/{memory_id}/history | null | updated
GET /api/v1/namespaces | null | shared
GET /api/v1/namespaces/{namespace}/summary | null | Heron$n
GET /api/v1/user/context | null | Heron$n
GET /api/v1/analytics/recall/summary | null | recalls
GET /api/v1/analytics/recall/memories | null | recalls
GET /api/v1/memories/export | null | Heron$n
DELETE /api/v1/memories/{memory_id} | null | $id
GET /events | null | ready
"""


def run(bench):
    with contextlib.ExitStack() as stack:
        vaults = [Vault(bench, size, stack) for size in SIZES]
        with ThreadPoolExecutor(2) as pool:
            filling = [pool.submit(f) for v in vaults[::-1] for f in (v.fill, v.fill_server)]
            for each in filling:
                each.result()
        vaults[0].check_coverage()
        sizes = " / ".join(f"{size:,}" for size in SIZES)
        yield Row(f"Hooks, MCP tools and routes, at {sizes} memories", "")
        for script, caller in ((TOOLS, Vault.tool), (HOOKS, Vault.hook), (ROUTES, Vault.route)):
            times, start = timed(bench, vaults, script, caller)
            for name, by_size in times.items():
                yield row(f"{caller.__name__} `{name}`", by_size, start, script is HOOKS)
        for vault in vaults:
            captured = vault.tool("recall_memory", {"namespace": "user:sessions"})
            check("Look into" in captured, f"capture stored {captured}")


def timed(bench, vaults, script, caller):
    """Each case's times on each vault, and the median start. Round 0 warms up."""
    times, starts = defaultdict(lambda: [[] for _ in vaults]), []
    for number in range(min(bench.runs, MAX_ROUNDS) + 1):
        for line in script.strip().splitlines():
            name = line.partition(" |")[0]
            if name != EXPORT or number == 1:
                for vault, seconds in zip(vaults, times[name], strict=True):
                    taken = vault.run_line(line, number, caller)
                    seconds += [taken] if number else []
        starts += [bench.bare_start() for _ in range(5)]
    return times, statistics.median(starts)


def row(name, by_size, start, is_hook):
    def cell(values):
        return " / ".join(f"{seconds / start:.2f}" for seconds in values) + " starts"

    medians = [statistics.median(times) for times in by_size]
    slow = cell(map(p95, by_size)) if len(by_size[0]) > 1 else ""
    target = (f"≤ {HOOK_STARTS} starts", max(medians) / start <= HOOK_STARTS) if is_hook else ()
    return Row(name, cell(medians), slow, *target)


def names_in(script):
    return {line.partition(" |")[0] for line in script.strip().splitlines()}


class Vault:
    """An embedded vault with its bridge, and a server that holds as many memories."""

    def __init__(self, parent, size, stack):
        self.bench = bench = Bench(parent.programs, parent.home / str(size), parent.runs)
        self.size, self.id = size, ""
        (bench.project / "cart.py").write_text("def total(prices):\n    return sum(prices)\n")
        bench.kemory("toolsets", "enable", "all")
        bench.kemory("toolsets", "disable", "models")
        bench.kemory("config", "set", "prompt-recall", "on")
        examples = ["--must-fail", "wipe all", "--must-pass", "ls"]
        rule = bench.json("rules", "add", "No wiping", "--deny", "wipe", *examples)
        bench.kemory("rules", "verify", rule["id"], "--yes")
        self.client = stack.enter_context(serving(bench, str(bench.home / "server.db")))
        self.bridge = stack.enter_context(bench.bridge())

    def fill(self):
        if self.size:
            self.bench.load({"content": note(number)} for number in range(self.size))

    def fill_server(self):
        for first in range(0, self.size, PER_IMPORT):
            numbers = range(first, min(first + PER_IMPORT, self.size))
            rows = [{"content": note(number), "namespace": "shared"} for number in numbers]
            check(post(self.client, "/api/v1/own/import", rows)["added"] == len(rows), "an import")

    def check_coverage(self):
        offered = {tool["name"].removeprefix("kemory_") for tool in self.bridge.tools()}
        for path, methods in self.client.get("/openapi.json").json()["paths"].items():
            offered |= {f"{method.upper()} {path}" for method in methods}
        untimed = offered - names_in(TOOLS) - names_in(ROUTES)
        check(not untimed, f"add a line to {__file__} for {sorted(untimed)}")

    def run_line(self, line, number, caller):
        asked = question(number * 7919 % (self.size or 1000))
        line = line.replace("$n", str(number)).replace("$id", self.id).replace("$question", asked)
        if "$transcript" in line:
            transcript = self.bench.home / f"{number}.jsonl"
            transcript.write_text(turn(f"Look into {note(self.size + number)}"))
            line = line.replace("$transcript", transcript.as_posix())
        name, arguments, expect = (part.strip() for part in line.removesuffix(">").split("|"))
        start = time.perf_counter()
        reply = caller(self, name, json.loads(arguments))
        seconds = time.perf_counter() - start
        check(expect in reply, f"{name} at {self.size:,} gave no {expect!r}: {reply[:500]}")
        if line.endswith(">"):
            self.id = re.search(r'id": ?"([0-9a-f-]{36})"', reply)[1]
        return seconds

    def tool(self, name, arguments):
        return json.dumps(self.bridge.call(f"kemory_{name}", **arguments))

    def hook(self, name, payload):
        self.bench.hook(name, **payload)
        return self.bench.stdout

    def route(self, name, body):
        method, path = name.format(agent_id=self.id, memory_id=self.id, namespace="shared").split()
        with self.client.stream(method, path, json=body) as reply:
            check(reply.is_success, f"{name}: {reply.is_success or reply.read()}")
            return next(reply.iter_text()) if path == "/events" else reply.read().decode()
