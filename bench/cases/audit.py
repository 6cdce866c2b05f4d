"""What an audit takes, and whether its time keeps in step with a transcript's size."""

import json
import shutil
import sysconfig
import time
from pathlib import Path
from subprocess import run as run_program

from bench.harness import Row, check

TOKEN = "ghp_" + "R8kq2LmZ7vXw4TnB9cYd3HsJ6fGp1QaE5uVo"
PACKAGES = ("asyncio", "email", "http", "json", "logging", "urllib", "xml")
LINEAR = 12


def run(bench):
    def audit(part):
        command = [bench.programs / "kemory", "audit", "--json", "--only", part]
        start = time.perf_counter()
        done = run_program(command, cwd=bench.project, env=bench.env, capture_output=True)
        return time.perf_counter() - start, json.loads(done.stdout)["secrets"]

    for name in PACKAGES:
        shutil.copytree(Path(sysconfig.get_path("stdlib"), name), Path(bench.project, name))
    sources = sorted(Path(bench.project).rglob("*.py"))
    Path(bench.project, ".env").write_text(f"GITHUB_TOKEN={TOKEN}\n")
    seconds, found = audit("repository")
    check(found[0]["path"] == ".env", found)
    name = f"Audit of {len(sources)} standard library files"
    yield Row(name, f"{seconds:.1f} s, {len(found) - 1} false alarms", "")

    rows = [json.dumps({"content": file.read_text("utf-8")}) + "\n" for file in sources]
    transcript = bench.home / ".claude" / "projects" / "project" / "session.jsonl"
    transcript.parent.mkdir(parents=True)
    times = []
    for copies in (2, 20):
        transcript.write_text("".join(rows) * copies + json.dumps({"content": f"Use\n{TOKEN}"}))
        seconds, found = audit("clients")
        check(found[0]["line"] == len(rows) * copies + 1, found)
        times.append([seconds])
    name = f"Audit of a {transcript.stat().st_size >> 20} MB transcript"
    yield bench.row(name, times[1] * 2, times[0], "× a tenth of it", LINEAR)
