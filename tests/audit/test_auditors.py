import json
import sys

import psutil
import pytest

from tests.audit.conftest import TOKEN, write
from tests.conftest import eventually

AUDIT = ("audit", "--only", "auditors")
VULNERABLE = {"name": "flask", "version": "0.5", "vulns": [{"id": "P-1", "fix_versions": ["1.0"]}]}
VIA = {
    "source": 1,
    "url": "https://x.test/G-1",
    "title": "T",
    "severity": "moderate",
    "range": "<2",
}
MATCH = {"check_id": "rule", "path": "a.py", "start": {"line": 3}}
GO = [
    {"config": {"protocol_version": "v1.0.0"}},
    {"osv": {"id": "GO-1", "summary": "Panic"}},
    {"finding": {"osv": "GO-1", "trace": [{"module": "m", "version": "v1", "package": "m/p"}]}},
    {"finding": {"osv": "GO-1", "trace": [{"module": "m", "version": "v1"}]}},
]


@pytest.fixture
def project(make_repo):
    root = make_repo("project")
    write(root / "requirements.txt", "Flask[x]==0.5 \\\n --hash=sha256:0\n./local\n", "utf-16")
    for name in ("package.json", "package-lock.json", "go.mod", ".npmrc"):
        write(root / name, "{}")
    return root


@pytest.fixture
def stand_in(tmp_path):
    def make(name, out="", status=0, first=""):
        out = out if isinstance(out, str) else json.dumps(out)
        code = f"import os, subprocess, sys, time\n{first}\nprint({out!r})\nsys.exit({status})"
        write(tmp_path / "bin" / name, f"#!{sys.executable} -S\n{code}").chmod(0o755)

    return make


def test_findings_of_all_four(kemory, project, stand_in):
    only_pins = "assert open('pins.txt').read() == 'flask==0.5' and '--disable-pip' in sys.argv"
    stand_in("pip-audit", {"dependencies": [VULNERABLE]}, 1, only_pins)
    no_settings = "assert not os.path.exists('.npmrc')"
    stand_in("npm", {"vulnerabilities": {"a": {"via": [VIA, "b"]}}}, 1, no_settings)
    stream = "\n".join(json.dumps(message, indent=2) for message in GO)
    stand_in("govulncheck", stream, 0, "assert os.environ['CGO_ENABLED'] == '0'")
    match = MATCH | {"extra": {"severity": "ERROR", "message": "quoted", "lines": "quoted"}}
    stand_in("semgrep", {"results": [match], "errors": [], "paths": {"scanned": ["a.py"]}})

    done = kemory(*AUDIT, "--json", cwd=project, status=1)
    assert "use the network" in done.stderr
    assert "quoted" not in done.stdout
    assert {
        run["auditor"]: (run["status"], *((f["severity"], f["id"]) for f in run["findings"]))
        for run in json.loads(done.stdout)["auditors"]
    } == {
        "pip-audit": ("partial", ("unrated", "P-1")),
        "npm audit": ("ran", ("medium", "G-1")),
        "govulncheck": ("ran", ("unrated", "GO-1")),
        "semgrep": ("ran", ("high", "rule")),
    }
    skipped = kemory.json(*AUDIT, "--offline", cwd=project, status=9)
    assert {run["status"] for run in skipped["auditors"]} == {"skipped"}


def test_an_audit_that_checked_nothing_does_not_pass(kemory, project):
    said = kemory(*AUDIT, cwd=project, status=9).stdout
    assert said.endswith("Nothing was checked.\n") and "Found" not in said
    said = kemory(*AUDIT, "--only", "repository", cwd=project).stdout
    assert "Found nothing in what was checked. The audit is incomplete" in said


def test_a_missing_failing_or_slow_auditor_is_not_clean(kemory, project, stand_in, home):
    stand_in("pip-audit", "", 1, f"print('No access with {TOKEN}', file=sys.stderr)")
    stand_in("npm", {"message": "offline"}, 1)
    child = "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(60)'])"
    stand_in("govulncheck", first=f"open('../pid', 'w').write(str({child}.pid)); time.sleep(60)")

    done = kemory(*AUDIT, "--timeout", 2, cwd=project, status=9)
    assert done.stdout.count("not run") == 4
    for reason in ("not installed", "No access with [REDACTED]", "over 2 s"):
        assert reason in done.stdout
    pid = int((home / "pid").read_text())
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
