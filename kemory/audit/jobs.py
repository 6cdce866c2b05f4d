"""Which auditors apply to a repository, and running them side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath

from kemory.audit import auditors, pins, programs
from kemory.audit.programs import Deadline
from kemory.audit.report import SEVERITIES, Advisory, AuditorRun, shown
from kemory.audit.repository import Listing
from kemory.errors import KemoryError

_AT_ONCE = 6


@dataclass(frozen=True)
class Job:
    auditor: str
    root: Path
    target: str
    call: Callable[[Path, Deadline], auditors.Outcome]

    @property
    def is_installed(self) -> bool:
        return programs.find(self.auditor.split()[0]) is not None


def applying(listing: Listing) -> list[Job]:
    def named(*names: str) -> list[str]:
        return [file for file in listing.files if PurePosixPath(file).name in names]

    # With no lock file, one job stands for the project, to say that it was not audited.
    python = list(filter(pins.FILES.fullmatch, listing.files))
    python = python or named("pyproject.toml", "setup.py", "Pipfile")[:1]
    node = named(*auditors.NPM_LOCKS, "yarn.lock", "pnpm-lock.yaml", "bun.lock")
    kinds = (
        ("semgrep", ["."], auditors.semgrep),
        ("pip-audit", python, auditors.pip_audit),
        ("npm audit", node or named("package.json")[:1], auditors.npm_audit),
        ("govulncheck", named("go.mod"), auditors.govulncheck),
    )
    return [Job(name, listing.root, at, call) for name, targets, call in kinds for at in targets]


def skipped(job: Job) -> AuditorRun:
    return AuditorRun(job.auditor, shown(job.target), "skipped", "skipped by --offline")


@contextmanager
def running(jobs: list[Job], seconds: float) -> Iterator[Callable[[], list[AuditorRun]]]:
    """Gives a function that waits for the results. Leaving early ends the programs."""
    deadline = Deadline(seconds)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            started = [pool.submit(_run, job, deadline) for job in jobs]
            yield lambda: [one.result() for one in started]
        finally:
            deadline.cancel()


def _run(job: Job, deadline: Deadline) -> AuditorRun:
    names = (job.auditor, shown(job.target))
    if not job.is_installed:
        return AuditorRun(*names, "missing", "not installed")
    try:
        found, gap = job.call(job.root / job.target, deadline)
        safe = [Advisory(*map(shown, astuple(one))) for one in dict.fromkeys(found)]
    except (KemoryError, OSError) as error:
        return AuditorRun(*names, "failed", shown(str(error)))
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return AuditorRun(*names, "failed", "its input or its report has an unknown format")
    safe.sort(key=lambda one: (SEVERITIES.index(one.severity), one.subject))
    return AuditorRun(*names, "partial" if gap else "ran", gap, safe)
