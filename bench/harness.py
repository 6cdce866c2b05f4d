"""What the cases share: the installed wheel, a scratch HOME, timing in turns, and rows."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
MODEL = ROOT / ".tools" / "model"
EXTRAS = "code,semantic,server"


@dataclass
class Row:
    case: str
    median: str
    p95: str = ""
    target: str = ""
    met: bool | None = None


def install(folder):
    """Build the wheel and install it with bytecode. Returns the venv's programs."""
    uv, venv = [find_uv_bin(), "--quiet"], folder / "venv"
    subprocess.run([*uv, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    [wheel] = folder.glob("*.whl")
    options = ["--python", venv, "--compile-bytecode", "--constraints", ROOT / "constraints.txt"]
    subprocess.run([*uv, "pip", "install", *options, f"{wheel}[{EXTRAS}]"], check=True)
    return venv / "bin"


def check(right, what):
    """A fast wrong answer is no result."""
    if not right:
        sys.exit(f"Wrong answer: {what}")


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def tools_row(tools, most_bytes):
    size = len(json.dumps(tools, separators=(",", ":")))
    target = f"≤ {most_bytes}"
    return Row(f"Its {len(tools)} tools", f"{size} bytes", "", target, size <= most_bytes)


class Bench:
    """The installed kemory, in a HOME and a repository of its own."""

    def __init__(self, programs, home, runs):
        self.programs, self.home, self.runs = programs, home, runs
        self.project = home / "project"
        self.project.mkdir(parents=True)
        self.env = {
            "HOME": str(home),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "KEMORY_EMBEDDING_MODEL": "none",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        self.run("git", "init", "--quiet")
        self.run("git", "remote", "add", "origin", "https://example.com/team/project.git")

    def run(self, *command, stdin="", expect=""):
        """The seconds that a whole process took. Its stdout must hold `expect`."""
        start = time.perf_counter()
        done = subprocess.run(
            command, input=stdin, cwd=self.project, env=self.env, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        check(done.returncode == 0 and expect in done.stdout, done)
        self.stdout = done.stdout
        return seconds

    def kemory(self, *arguments, **how):
        return self.run(self.programs / "kemory", *arguments, **how)

    def json(self, *arguments):
        self.kemory("--output", "json", *arguments)
        return json.loads(self.stdout)

    def payload(self, **fields):
        return json.dumps({"cwd": self.project, **fields}, default=str)

    def hook(self, name, expect="", **payload):
        stdin = self.payload(**payload)
        arguments = ["--env", "embedded", "hook", name, "--agent", "claude-code"]
        return self.kemory(*arguments, stdin=stdin, expect=expect)

    def bare_start(self, _number=0):
        return self.run(self.programs / "python", "-I", "-c", "pass")

    @contextlib.contextmanager
    def bridge(self, *command):
        """An MCP server that has been greeted: ours, unless a command is given."""
        command = command or [self.programs / "kemory", "--env", "embedded", "mcp", "serve"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.project, env=self.env, **pipes) as process:
            yield Bridge(process)

    def tools_listed(self, tool, *command):
        """The seconds from the launch of an MCP server to its list, which must hold `tool`."""
        start = time.perf_counter()
        with self.bridge(*command) as bridge:
            tools = bridge.tools()
            seconds = time.perf_counter() - start
        check(tool in [one["name"] for one in tools], tools)
        return seconds

    def fill(self, memories):
        with self.bridge() as bridge:
            for content in memories:
                bridge.call("kemory_store_memory", content=content)

    def load(self, rows):
        """Import rows, and return the seconds that it took."""
        with (self.home / "rows.jsonl").open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        return self.kemory("import", file.name)

    def use_model(self, wanted):
        check(MODEL.exists(), f"{MODEL} is missing: run .ci/install-tools")
        self.env["KEMORY_EMBEDDING_MODEL"] = str(MODEL) if wanted else "none"
        if wanted:
            self.kemory("embeddings", MODEL)

    def in_turns(self, *cases):
        """Each case's times. A case takes the run's number and returns seconds; run 0 warms up."""
        rounds = [[case(number) for case in cases] for number in range(self.runs + 1)]
        return list(zip(*rounds[1:], strict=True))

    def compare(self, name, case, baseline, unit, target=None):
        """A row that gives `case` as a multiple of the median `baseline`."""
        return self.row(name, *self.in_turns(case, baseline), unit, target)

    def row(self, name, times, baselines, unit, target=None):
        base, median = statistics.median(baselines), statistics.median(times)
        cells = [f"{at * 1000:.1f} ms, {at / base:.2f} {unit}" for at in (median, p95(times))]
        if target is None:
            return Row(name, *cells)
        return Row(name, *cells, f"≤ {target} {unit}", median / base <= target)

    def in_starts(self, name, case, target=None):
        return self.compare(name, case, self.bare_start, "starts", target)


class Bridge:
    def __init__(self, process):
        self.process, self.sent = process, 0
        client = {"name": "bench", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, **params):
        self.sent += 1
        self.send(id=self.sent, method=method, params=params)
        replies = map(json.loads, self.process.stdout)
        reply = next((reply for reply in replies if reply.get("id") == self.sent), {})
        check("result" in reply and not reply["result"].get("isError"), reply)
        return reply["result"]

    def call(self, tool, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def timed(self, tool, expect="", **arguments):
        """The seconds that a call took. Its text must hold `expect`."""
        start = time.perf_counter()
        self.reply = self.call(tool, **arguments)
        seconds = time.perf_counter() - start
        check(expect in self.reply["content"][0]["text"], self.reply)
        return seconds

    def tools(self):
        return self.request("tools/list")["tools"]
