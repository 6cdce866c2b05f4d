"""What `connect` does about the vault that clients used before."""

import os
from contextlib import closing
from typing import TYPE_CHECKING

import typer

from kemory import paths
from kemory.auth import environments
from kemory.auth.environments import Environment
from kemory.cli import output
from kemory.vault import open_vault
from kemory.vault.database import FILE_NAME

if TYPE_CHECKING:
    from kemory.connect.desktop import Consent
    from kemory.connect.host import Host
    from kemory.connect.operations import Outcome


def leave_other_vaults(
    chosen: list[Host],
    outcomes: list[Outcome],
    environment: Environment,
    consent: Consent,
    *,
    ask: bool,
) -> list[str]:
    """Offer to remove other vaults' entries. Returns the steps left, if nobody could be asked.

    With two, an agent has every tool twice, and may store where the brief does not read.
    """
    from kemory.connect import operations, status

    holders: dict[str, list[tuple[Host, Outcome]]] = {}
    for host, outcome in zip(chosen, outcomes, strict=True):
        if outcome.changed and not (outcome.error or outcome.served_by or host.root):
            for other in sorted(status.other_environments(host, environment.name)):
                holders.setdefault(other, []).append((host, outcome))
    steps = []
    for other, held in holders.items():
        hosts = [host for host, _ in held]
        risk = f"Agents still have the {other} vault's tools too, and may store memories there."
        if not ask or not output.is_interactive() or output.options.json:
            ids = ",".join(host.id for host in hosts)
            steps.append(f"{risk} To remove them: kemory --env {other} disconnect --host {ids}")
            continue
        output.note(risk)
        if typer.confirm(f"Remove the tools of {other}? Its memories stay.", True, err=True):
            removals = operations.disconnect(hosts, other, dry_run=False, consent=consent)
            for (host, outcome), removal in zip(held, removals, strict=True):
                if removal.error:
                    outcome.warn(f"{host.name} keeps the tools of {other}: {removal.error}")
    return steps


def embedded_was_used() -> bool:
    if not os.path.exists(paths.state(FILE_NAME)):
        return False
    with closing(open_vault(environments.choose(environments.EMBEDDED))) as vault:
        return bool(vault.namespaces(all_projects=True))


def say_how_to_copy(environment: Environment) -> None:
    output.note("\nThe memories on this machine stay here. To copy them over:")
    output.note("  kemory --env embedded export --out vault.json")
    output.note(f"  kemory --env {environment.name} import vault.json")
