"""The journal with 1,000 solved failures: its hook, and its tools."""

from bench.harness import check, tools_row

STARTS = 4
FAILURES = 1000
TOOLS_BYTES = 4600
TOOL_NAMES = ("_record_", "_set_goal", "_write_handoff", "_read_journal")


def error(number, line=1):
    return f"/src/app/unit.py:{line}: ImportError: cannot import name 'part_{number}'"


def run(bench):
    bench.kemory("toolsets", "enable", "journal")

    def hook(output, expect):
        seconds = bench.hook("failure", expect, tool_name="Bash", error=output)
        check(expect or not bench.stdout, bench.stdout)
        return seconds

    with bench.bridge() as bridge:

        def timed(tool, expect, **arguments):
            return bridge.timed(f"kemory_{tool}", expect, **arguments)

        def record(number):
            return timed("record_failure", "resolved", error=error(number), fix=f"Fix {number}.")

        def search(number):
            return timed("read_journal", f"Fix {number}.", view="failures", query=error(number, 7))

        for number in range(FAILURES):
            record(number)
        log = "".join(f"Compiling unit {number} of many\n" for number in range(70_000))
        yield bench.in_starts(
            "Failure hook, a known error", lambda n: hook(error(n, 9), f"Fix {n}."), STARTS
        )
        yield bench.in_starts("Failure hook, a new error", lambda n: hook(error("x"), ""), STARTS)
        yield bench.in_starts(
            "Failure hook, 2 MB of output", lambda n: hook(f"{log}{error(n)}", f"Fix {n}."), STARTS
        )
        yield bench.in_starts("Search the failures", search)
        yield bench.in_starts("Record a failure", lambda n: record(FAILURES + n))
        ours = [one for one in bridge.tools() if any(name in one["name"] for name in TOOL_NAMES)]
    yield tools_row(ours, TOOLS_BYTES)
