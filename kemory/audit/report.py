"""What an audit found, and what it could not look at."""

from dataclasses import dataclass, field
from typing import Literal

from kemory import redaction, text
from kemory.redaction.kinds import Confidence

SEVERITIES = ("critical", "high", "medium", "low", "info", "unrated")


@dataclass(frozen=True)
class Leak:
    source: str  # vault, config, transcript or repository.
    path: str  # A file, or a record's id.
    line: int | None
    kind: str
    confidence: Confidence
    detail: str = ""  # The record's part, or whether git tracks the file.


@dataclass(frozen=True)
class Unchecked:
    path: str
    reason: str


@dataclass
class Scan:
    """The search for secrets."""

    leaks: list[Leak] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)  # Should have been read.
    left_out: list[Unchecked] = field(default_factory=list)  # By design, such as binaries.
    checked: list[str] = field(default_factory=list)

    def __add__(self, other: Scan) -> Scan:
        return Scan(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})


@dataclass(frozen=True)
class Advisory:
    severity: str
    id: str
    subject: str  # A package, or a file and line.
    title: str = ""
    fix: str = ""


@dataclass
class AuditorRun:
    auditor: str
    target: str
    status: Literal["ran", "partial", "failed", "missing", "skipped"]
    reason: str = ""
    findings: list[Advisory] = field(default_factory=list)


def shown(name: str) -> str:
    """A path or another program's words, either of which may itself hold a secret."""
    return text.one_line(redaction.redact(text.well_formed(name)), 400)
