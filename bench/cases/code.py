"""Code search in Python's standard library, without its tests, and in ten copies of it.

BENCH_COPIES=1 leaves the larger size out.
"""

import json
import os
import shutil
import sysconfig
import time

import psutil

from bench.harness import Row, check, tools_row

STARTS = 5
TOOLS_BYTES = 2000
LEFT_OUT = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.so", "*.a", "*.whl")
SETTLING_SECONDS = 3  # Files younger than this are read again by every search.
QUERIES = {
    "where are proxy settings read from the environment": "urllib/request.py",
    "make_archive": "shutil.py",
    "create a temporary directory and remove it afterwards": "tempfile.py",
    "JSONDecodeError": "json/decoder.py",
    "parse a cookie header": "cookie",
}


def run(bench):
    bench.kemory("toolsets", "enable", "code")
    for copies in map(int, os.environ.get("BENCH_COPIES", "1,10").split(",")):
        for number in range(copies):
            if not (folder := bench.project / f"copy{number}").exists():
                shutil.copytree(sysconfig.get_path("stdlib"), folder, ignore=LEFT_OUT)
        shutil.rmtree(bench.home / ".kemory" / "code", ignore_errors=True)
        time.sleep(SETTLING_SECONDS)
        with bench.bridge() as bridge:
            yield from measure(bench, bridge, copies)


def measure(bench, bridge, copies):
    def timed(query, expect):
        return bridge.timed("kemory_search_code", expect, query=query)

    def search(number):
        return timed(*list(QUERIES.items())[number % len(QUERIES)])

    def after_edit(number):
        name = f"added_{copies}_{number}"
        with (bench.project / "copy0" / "shutil.py").open("a") as file:
            file.write(f"\n\ndef {name}():\n    pass\n")
        return timed(name, f"def {name}")

    def command(_number):
        return bench.kemory("code", "search", "make_archive", expect="shutil.py")

    size, process = f"{copies}× the library", psutil.Process(bridge.process.pid)
    # By the command, since an agent's call gives up after 20 seconds.
    before = os.times().children_user
    seconds = bench.kemory("--output", "json", "code", "index")
    cpu = os.times().children_user - before
    held = json.loads(bench.stdout)
    check(held["indexed"] == held["files"] > 500 * copies, held)
    yield Row(
        f"{size}: first index, {held['files']:,} files in {held['chunks']:,} chunks",
        f"{seconds:.1f} s ({cpu:.1f} s of CPU), {held['bytes'] / 1e6:.0f} MB on disk",
    )
    yield bench.in_starts(f"{size}: warm MCP search", search, STARTS)
    yield bench.in_starts(f"{size}: the search command", command)
    yield bench.in_starts(f"{size}: MCP search after one edit", after_edit)
    yield Row(f"{size}: the MCP server's memory", f"{process.memory_info().rss / 1e6:.0f} MB")
    if copies == 1:
        ours = [tool for tool in bridge.tools() if tool["name"].endswith(("_code", "_symbol"))]
        yield tools_row(ours, TOOLS_BYTES)
