"""Installs the wheel as a user would have it, runs the chosen groups and prints a table."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from bench import cases
from bench.harness import Bench, install


def main():
    groups = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)}; all by default")
    parser.add_argument("--runs", type=int, default=40, help="timed runs of each case")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no group {', '.join(unknown)}: choose from {', '.join(groups)}")
    if options.runs < 2:
        parser.error("--runs must be at least 2")

    missed = False
    with tempfile.TemporaryDirectory(prefix="kemory-bench-") as scratch:
        programs = install(Path(scratch))
        print(
            f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
            f"Python {platform.python_version()}, {options.runs} runs. "
            "A start is the median `python -I -c pass`, timed in turn with the case.\n"
        )
        print("| Case | Median | p95 | Target | Met |\n| --- | --- | --- | --- | --- |")
        for group in options.groups or groups:
            bench = Bench(programs, Path(scratch, group), options.runs)
            for row in importlib.import_module(f"bench.cases.{group}").run(bench):
                met = {True: "yes", False: "**no**", None: ""}[row.met]
                print(f"| {row.case} | {row.median} | {row.p95} | {row.target} | {met} |")
                sys.stdout.flush()
                missed |= row.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
