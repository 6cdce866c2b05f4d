"""A whole audit, as data and as the few tables that text and Markdown both show."""

import re
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from kemory.audit.report import SEVERITIES, AuditorRun, Leak, Scan
from kemory.redaction.kinds import CONFIDENCES
from kemory.text import count
from kemory.vault.interface import Json

_ROWS = 15
_LINES = 5
_ADVICE = {
    "vault": ("Secrets in the vault", "Replace them, then run `kemory audit --fix`."),
    "repository": (
        "Secrets in the repository",
        "Replace any that is tracked: git's history keeps it. Agents can read ignored files too.",
    ),
    "config": (
        "Secrets in client configs",
        "Where the client allows it, name an environment variable instead.",
    ),
    "transcript": ("Secrets in transcripts", "A model has probably seen these: replace them."),
}


class Section(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    advice: str = ""


@dataclass
class Summary:
    scan: Scan
    runs: list[AuditorRun]
    everything: bool = False
    redacted: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def leaks(self) -> list[Leak]:
        wanted = (one for one in self.scan.leaks if self.everything or one.confidence != "low")
        return sorted(
            dict.fromkeys(wanted),
            key=lambda one: (CONFIDENCES.index(one.confidence), one.detail != "tracked"),
        )

    @property
    def has_findings(self) -> bool:
        return bool(self.leaks) or any(run.findings for run in self.runs)

    @property
    def has_failures(self) -> bool:
        failed = any(run.status in ("failed", "partial") for run in self.runs)
        return failed or bool(self.scan.unchecked) or self.checked_nothing

    @property
    def checked_nothing(self) -> bool:
        return not (self.scan.checked or self._ran)

    @property
    def _ran(self) -> list[str]:
        return [*dict.fromkeys(r.auditor for r in self.runs if r.status in ("ran", "partial"))]

    @property
    def is_complete(self) -> bool:
        return not self.scan.unchecked and all(run.status == "ran" for run in self.runs)

    @property
    def hidden(self) -> int:
        return len(set(self.scan.leaks)) - len(self.leaks)

    def as_json(self) -> Json:
        return {
            "complete": self.is_complete,
            "secrets": list(map(asdict, self.leaks)),
            "low_confidence_hidden": self.hidden,
            "auditors": list(map(asdict, self.runs)),
            "checked": self.scan.checked,
            "unchecked": list(map(asdict, self.scan.unchecked)),
            "left_out": list(map(asdict, self.scan.left_out)),
            "redacted": self.redacted,
            "notes": self.notes,
        }

    def sections(self) -> list[Section]:
        leaks = self.leaks
        every = [
            Section(title, ("Confidence", "Where", "Kind", "Note"), _by_file(leaks, source), advice)
            for source, (title, advice) in _ADVICE.items()
        ]
        advisories = [
            (one.severity, one.subject, f"{one.id} {one.title}".strip(), one.fix, _name(run))
            for run in self.runs
            for one in run.findings
        ]
        advisories.sort(key=lambda row: SEVERITIES.index(row[0]))
        columns = ("Severity", "Where", "What", "Fix", "By")
        every.append(Section("Auditors' findings", columns, [*advisories]))
        gaps: list[tuple[str, ...]] = [
            (_name(run), f"{'incomplete' if run.status == 'partial' else 'not run'}: {run.reason}")
            for run in self.runs
            if run.status != "ran"
        ]
        gaps += [(one.path, one.reason) for one in self.scan.unchecked]
        if self.everything:
            gaps += [(one.path, one.reason) for one in self.scan.left_out]
        every.append(Section("Not checked", ("What", "Why"), gaps))
        return [self._shortened(section) for section in every if section.rows]

    def closing(self) -> list[str]:
        done = {"Checked": self.scan.checked, "Ran": self._ran}
        lines = [f"{verb} {', '.join(names)}." for verb, names in done.items() if names]
        unlisted = [count(self.hidden, "unlikely finding")] * bool(self.hidden)
        if left_out := len(self.scan.left_out):
            unlisted.append(f"{count(left_out, 'path')} not read (binaries, links, dependencies)")
        if unlisted and not self.everything:
            lines.append(f"--all also lists {' and '.join(unlisted)}.")
        if self.redacted is not None:
            lines.append(f"Redacted {count(self.redacted, 'record')}. No other file was changed.")
        severities = Counter(one.severity for run in self.runs for one in run.findings)
        found = [count(len(self.leaks), "likely secret")] * bool(self.leaks)
        if severities:
            split = ", ".join(f"{severities[s]} {s}" for s in SEVERITIES if s in severities)
            found.append(f"{count(severities.total(), 'advisory', 'advisories')} ({split})")
        if self.checked_nothing:
            verdict = "Nothing was checked."
        elif self.is_complete:
            verdict = f"Found {' and '.join(found) or 'nothing'}."
        else:
            verdict = f"Found {' and '.join(found) or 'nothing in what was checked'}."
            verdict += " The audit is incomplete: see what was not checked."
        return [*lines, *self.notes, verdict]

    def as_markdown(self) -> str:
        lines = ["# Audit", ""]
        for title, columns, rows, advice in self.sections():
            table = [columns, ["---"] * len(columns), *(list(map(_literal, row)) for row in rows)]
            lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in table), ""]
            lines += [advice, ""] * bool(advice)
        return "\n".join([*lines, "\n\n".join(map(_literal, self.closing()))])

    def _shortened(self, section: Section) -> Section:
        if self.everything or len(section.rows) <= _ROWS:
            return section
        more = f"And {len(section.rows) - _ROWS} more: see --all. {section.advice}".strip()
        return section._replace(rows=section.rows[:_ROWS], advice=more)


def _name(run: AuditorRun) -> str:
    return run.auditor if run.target == "." else f"{run.auditor} ({run.target})"


def _by_file(leaks: list[Leak], source: str) -> list[tuple[str, ...]]:
    groups = defaultdict(list)
    for leak in leaks:
        if leak.source == source:
            groups[leak.confidence, leak.path, leak.kind, leak.detail].append(leak.line)
    rows: list[tuple[str, ...]] = []
    for (confidence, path, kind, detail), numbers in groups.items():
        lines = [str(number) for number in numbers if number]
        more = f" and {len(lines) - _LINES} more" * (len(lines) > _LINES)
        where = f"{path}:{','.join(lines[:_LINES])}{more}" if lines else path
        rows.append((confidence, where, kind, detail))
    return rows


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)
