"""Connecting every client. The clients' own commands are stand-ins that do nothing."""

import os
import tomllib

from bench.harness import ROOT, check


def listed(bench):
    return bench.json("hosts")["items"]


def run(bench):
    hosts = [tomllib.loads(file.read_text("utf-8")) for file in (ROOT / "hosts").glob("*.toml")]
    programs = bench.home / "clients"
    programs.mkdir()
    for host in hosts:
        for command in host.get("detect", {}).get("commands", [])[:1]:
            (programs / command).write_text("#!/bin/sh\n")
            (programs / command).chmod(0o755)
    bench.env["PATH"] = f"{programs}{os.pathsep}{bench.env['PATH']}"
    # Those without a command are found by their files, which `all` alone would not see.
    ids = [row["id"] for row in listed(bench)]
    everyone = ("--host", ",".join(["all", *ids]))

    def connected():
        return [row["id"] for row in listed(bench) if row["connected"]]

    def first_time(_number):
        bench.kemory("disconnect", "--host", "all")
        check(connected() == [], "a client stayed connected")
        seconds = again(0)
        check(connected() == ids, "a client was not connected")
        return seconds

    def again(_number):
        return bench.kemory("--output", "json", "connect", *everyone, expect="kemory_store_memory")

    yield bench.in_starts(f"`connect --host all`, {len(ids)} clients", first_time, target=80)
    yield bench.in_starts("The same, already connected", again, target=80)
