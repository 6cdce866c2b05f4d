"""Other auditors: how to call each so that it runs none of the repository's code, and read it.

Each function returns the findings and what it could not cover, or raises.
"""

import json
import shutil
import tempfile
from pathlib import Path

from kemory.audit import pins, programs
from kemory.audit.programs import Deadline, Done
from kemory.audit.report import SEVERITIES, Advisory
from kemory.errors import KemoryError
from kemory.text import count
from kemory.vault.interface import Json

Outcome = tuple[list[Advisory], str]

NPM_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")
_OTHER_SEVERITIES = {"moderate": "medium", "error": "high", "warning": "medium"}


def pip_audit(file: Path, deadline: Deadline) -> Outcome:
    if not pins.FILES.fullmatch(file.as_posix()):
        raise KemoryError("no versions are pinned: add a lock file or requirements.txt")
    waiting, unchecked = pins.read(file)
    if unchecked and not waiting:
        raise KemoryError("it pins no exact version, and resolving them could run code")
    found = []
    while waiting:  # One list cannot name two versions of a package.
        batch = dict(waiting)
        waiting = [pin for pin in waiting if batch[pin[0]] != pin[1]]
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "pins.txt").write_text("\n".join(map("==".join, batch.items())))
            flags = "-r pins.txt --no-deps --disable-pip --format json --progress-spinner off"
            done = programs.run(
                "pip-audit", flags.split(), Path(scratch), deadline, PIP_AUDIT_OUTPUT="stdout"
            )
        for package in _document(done, "dependencies")["dependencies"]:
            unchecked += "skip_reason" in package
            for one in package.get("vulns", []):
                subject = f"{package['name']} {package['version']}"
                aliases, fixes = ", ".join(one.get("aliases", [])), ", ".join(one["fix_versions"])
                found.append(Advisory("unrated", one["id"], subject, aliases, fixes))
    return found, f"{count(unchecked, 'package')} unpinned or unknown to it" * bool(unchecked)


def npm_audit(file: Path, deadline: Deadline) -> Outcome:
    if file.name not in NPM_LOCKS:
        raise KemoryError("it needs a package-lock.json")
    # On a copy, because the repository's .npmrc could send the user's tokens elsewhere.
    with tempfile.TemporaryDirectory() as scratch:
        for name in (file.name, "package.json"):
            shutil.copyfile(file.with_name(name), Path(scratch, name))
        flags = (
            "audit --json --package-lock-only --ignore-scripts --no-update-notifier"
            " --offline=false --include=dev --include=optional --include=peer"  # Or it says "0".
        )
        done = programs.run("npm", flags.split(), Path(scratch), deadline)
    found = []
    for name, package in _document(done, "vulnerabilities")["vulnerabilities"].items():
        fix = "npm audit fix" + " --force" * isinstance(package.get("fixAvailable"), dict)
        for via in package["via"]:
            if isinstance(via, dict):  # A string names another package, which has its own entry.
                id = str(via.get("url") or via["source"]).rpartition("/")[2]
                subject, remedy = f"{name} {via['range']}", fix * bool(package.get("fixAvailable"))
                found.append(Advisory(_rated(via["severity"]), id, subject, via["title"], remedy))
    return found, ""


def govulncheck(file: Path, deadline: Deadline) -> Outcome:
    # By imports alone, with no C compiler, and with no toolchain that go.mod asks for.
    safely = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    arguments = ["-json", "-scan", "package", "./..."]
    done = programs.run("govulncheck", arguments, file.parent, deadline, **safely)
    if done.returncode:  # With -json it is 0 whatever was found.
        raise _failure(done)
    messages, rest = [], done.stdout.strip()
    while rest:
        message, end = json.JSONDecoder().raw_decode(rest)
        messages.append(message)
        rest = rest[end:].lstrip()
    if not messages or "config" not in messages[0]:
        raise _failure(done)
    titles = {m["osv"]["id"]: m["osv"].get("summary", "") for m in messages if "osv" in m}
    findings = [message["finding"] for message in messages if "finding" in message]
    found = {}
    for one in sorted(findings, key=lambda one: "package" in one["trace"][0]):
        id, frame = one["osv"], one["trace"][0]
        subject = f"{frame['module']} {frame.get('version', '')}".strip()
        severity, note = ("unrated", "") if "package" in frame else ("info", " (not imported)")
        title, fix = titles.get(id, "") + note, one.get("fixed_version", "")
        found[id, subject] = Advisory(severity, id, subject, title, fix)
    return list(found.values()), ""


def semgrep(root: Path, deadline: Deadline) -> Outcome:
    flags = "scan --config p/default --json --metrics off --disable-version-check ."
    report = _document(programs.run("semgrep", flags.split(), root, deadline), "results")
    # Its messages quote the code that matched, so only the rule is named.
    found = [
        Advisory(_rated(m["extra"]["severity"]), m["check_id"], f"{m['path']}:{m['start']['line']}")
        for m in report["results"]
    ]
    if not report["paths"]["scanned"]:
        raise KemoryError("it scanned no file")
    errors = len(report["errors"])
    return found, f"{count(errors, 'file or rule', 'files or rules')} failed" * bool(errors)


def _rated(severity: str) -> str:
    severity = _OTHER_SEVERITIES.get(severity.lower(), severity.lower())
    return severity if severity in SEVERITIES else "unrated"


def _document(done: Done, key: str) -> Json:
    """Status 1 means findings, but also some failures: only the output tells them apart."""
    try:
        document = json.loads(done.stdout)
    except ValueError:
        raise _failure(done) from None
    if done.returncode not in (0, 1) or not isinstance(document, dict) or key not in document:
        raise _failure(done)
    return document


def _failure(done: Done) -> KemoryError:
    lines = [line for line in done.stderr.splitlines() if line.strip() and "/_logs" not in line]
    return KemoryError(f"exit status {done.returncode}: {lines[-1] if lines else 'no report'}")
