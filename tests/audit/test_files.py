import json
import os
import random
import subprocess

import pytest

from kemory.audit import reading
from kemory.audit.report import Scan
from tests.audit.conftest import PASSWORD, TOKEN, write


def test_secrets_are_placed_ranked_and_never_shown(kemory, repo, home):
    write(repo / ".gitignore", ".env\n")
    write(repo / ".env", f"DEBUG=1\r\nDB_PASSWORD={PASSWORD}\r\n")
    write(repo / "app.py", f'import os\n\nGH = "{TOKEN}"  # neighbour\npassword = read_it()\n')
    write(repo / "a|b.ps1", f'\n$t = "{TOKEN}"', "utf-16")
    write(repo / "big-end.txt", f"\ufefftoken {TOKEN}", "utf-16-be")
    write(repo / "old.txt", f"café {TOKEN}", "cp1252")
    write(repo / "a.bin", f"\0 {TOKEN}")
    write(repo / f"{TOKEN}.txt", TOKEN)
    write(repo / "tests/test_it.py", f'password = "{PASSWORD}"')
    write(repo / "node_modules/x/index.js", TOKEN)
    write(repo / "big.log", "line\n" * 300_000)
    os.mkfifo(repo / "pipe")
    subprocess.run(["git", "add", "app.py"], cwd=repo, check=True)
    monitor = write(home / "monitor", f"#!/bin/sh\n: > {home}/ran\n")
    monitor.chmod(0o755)
    subprocess.run(["git", "config", "core.fsmonitor", monitor], cwd=repo, check=True)
    server = {"mcpServers": {"x": {"env": {"API_PASSWORD": PASSWORD}}}}
    write(home / ".cursor/mcp.json", json.dumps(server, indent=1))
    nested = {"arguments": json.dumps({"cmd": f'cd x\nexport DB_PASSWORD="{PASSWORD}"'})}
    write(home / ".codex/sessions/2026/rollout-1.jsonl", "\0\0\0\0\n" + json.dumps(nested))
    write(home / ".claude/projects/p/s/subagents/a.jsonl", json.dumps({"text": f"a\t{TOKEN}"}))

    forms = ([], ["--markdown"], ["--json", "--fix"])
    runs = [kemory("audit", "--max-size", 1, *form, cwd=repo, status=1) for form in forms]

    report = json.loads(runs[2].stdout)
    assert {(s["path"], s["line"], s["kind"], s["detail"]) for s in report["secrets"]} == {
        ("app.py", 3, "GitHub token", "tracked"),
        (".env", 2, "password", "ignored"),
        ("a|b.ps1", 2, "GitHub token", "untracked"),
        ("big-end.txt", 1, "GitHub token", "untracked"),
        ("old.txt", 1, "GitHub token", "untracked"),
        ("[REDACTED].txt", 1, "GitHub token", "untracked"),
        ("~/.cursor/mcp.json", 5, "password", ""),
        ("~/.codex/sessions/2026/rollout-1.jsonl", 2, "password", ""),
        ("~/.claude/projects/p/s/subagents/a.jsonl", 1, "GitHub token", ""),
    }
    assert report["secrets"][0]["path"] == "app.py"
    assert report["low_confidence_hidden"] == 1
    assert [one["path"] for one in report["unchecked"]] == ["big.log"]
    assert r"| a\|b.ps1:2 |" in runs[1].stdout
    for done in runs:
        assert not any(map((done.stdout + done.stderr).count, (TOKEN[4:], PASSWORD, "neighbour")))
    assert TOKEN in (repo / "app.py").read_text()
    assert not (home / "ran").exists()


def test_what_was_not_read_is_not_clean(kemory, repo, home):
    (home / ".claude.json").symlink_to(home / ".claude.json")
    report = kemory.json("audit", cwd=repo, status=9)
    assert not report["complete"]
    assert [one["path"] for one in report["unchecked"]] == ["~/.claude.json"]


@pytest.mark.parametrize("name", ["log.txt", "log.jsonl"])
def test_no_boundary_hides_a_secret_or_shifts_its_line(tmp_path, monkeypatch, name):
    for constant, size in (("BLOCK", 300), ("_OVERLAP", 100), ("_LONGEST_LINE", 400)):
        monkeypatch.setattr(reading, constant, size)
    chance = random.Random(1)
    for _ in range(30):
        lines = ["word " * chance.randrange(200) for _ in range(12)]
        planted = sorted(chance.sample(range(12), 3))
        for at in planted:
            lines[at] += TOKEN + " word" * chance.randrange(100)
        file = write(tmp_path / name, "\n".join(json.dumps({"text": line}) for line in lines))
        found = reading.scan_file(Scan(), file, "transcript", name)
        assert sorted({leak.line - 1 for leak in found}) == planted


def test_the_backup_of_a_patched_file_is_read_as_code(kemory, home):
    source = f"connect(password=db_pass2)\nurl = '{TOKEN}'\napi_token = base64Key9xQ2mZ7\n"
    write(home / ".kemory/backups/0123456789abcdef-db.py/1.bak", source)
    found = kemory.json("audit", "--only", "clients", status=1)["secrets"]
    assert [one["kind"] for one in found] == ["GitHub token"]
