"""Runs every check, side by side."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from kemory.auth import account, environments
from kemory.connect import desktop
from kemory.connect.doctor import (
    clients,
    prompts,
    recall,
    remote,
    salvage,
    state,
    toolsets,
    vault,
    version,
)
from kemory.connect.doctor.findings import Check, Context, Finding, Repair, failed, reason
from kemory.errors import KemoryError

# Findings are shown, and repairs made, in this order. The name labels a check that breaks off.
CHECKS: list[tuple[str, Check]] = [
    ("environments", state.environments_file),
    ("settings", salvage.settings),
    ("verified rules", salvage.rules),
    ("file permissions", state.permissions),
    ("credentials cached", remote.saved_credentials),
    ("kemory reachable", remote.reachable),
    ("token refresh", remote.token_refresh),
    ("auth round-trip", remote.round_trip),
    ("mcp endpoint", remote.mcp_endpoint),
    ("vault", vault.integrity),
    ("recall", recall.by_meaning),
    ("toolsets", toolsets.whereabouts),
    ("prompts", prompts.readable),
    ("outbox", vault.undelivered),
    ("mcp host config", clients.every_client),
    ("cli up-to-date", version.up_to_date),
]


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    env: str | None
    url: str

    @property
    def failures(self) -> int:
        return sum(finding.status == "fail" for finding in self.findings)

    @property
    def repairs(self) -> list[Repair]:
        return list(
            {one.repair.summary: one.repair for one in self.findings if one.repair}.values()
        )


def examine(environment_name: str | None, consent: desktop.Consent) -> Report:
    context = Context(_chosen(environment_name), consent)
    with ThreadPoolExecutor(len(CHECKS)) as pool:
        findings = [one for found in pool.map(partial(_run, context), CHECKS) for one in found]
    chosen = context.environment
    return Report(findings, chosen.name if chosen else None, _url(chosen))


def _chosen(name: str | None) -> environments.Environment | None:
    try:
        chosen = environments.choose(name)
    except KemoryError, OSError, ValueError:
        if name and not state.environments_trouble():
            raise  # A mistyped --env is no fault of the installation.
        return None
    is_sound = chosen.name in environments.BUILT_IN or not state.environments_trouble()
    return chosen if is_sound else None


def _url(environment: environments.Environment | None) -> str:
    if not environment or environment.is_embedded:
        return ""
    try:
        return account.current(environment).url
    except OSError:
        return environment.url


def _run(context: Context, named: tuple[str, Check]) -> list[Finding]:
    name, check = named
    findings: list[Finding] = []
    try:
        findings.extend(check(context))
    except (KemoryError, OSError) as error:
        findings.append(failed(name, reason(error), "Correct that, then run `kemory doctor`."))
    except Exception as error:  # Doctor meets broken files, and the other checks must still show.
        findings.append(failed(name, f"The check broke off: {error!r}.", "Report it as a bug."))
    return findings
