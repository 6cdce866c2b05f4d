"""`connect copilot-cloud`."""

import json
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from kemory.cli import output, signing_in
from kemory.vault.interface import Json


def copilot_cloud(
    folder: Annotated[Path, typer.Option("--dir", help="The repository's folder.")] = Path(),
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Default: the origin remote.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="URL", help="Where the hooks install kemory from. Default: as here."
        ),
    ] = None,
    dry_run: output.DryRunFlag = False,
) -> None:
    """Give Copilot's cloud agent memory in one repository. Running it again rotates the key."""
    from kemory.connect import copilot_cloud as cloud
    from kemory.editing import plan

    connection = output.connection()
    target = cloud.locate(folder, repo, source)
    if not dry_run:
        signing_in.ensure_signed_in(connection.environment, local=False, no_browser=False)
    agent = cloud.existing_agent(connection, target.repo)
    edit = cloud.hooks_edit(target, connection.url)
    report: Json = {"repo": target.repo, "hooks_file": str(target.hooks_file), "dry_run": dry_run}
    if dry_run:
        diff = plan.preview(edit).diff()
        output.note(f"Would {'rotate' if agent else 'create'} the key of {target.repo}.")
        output.result(report | {"diff": diff}, lambda: output.show(diff))
        return
    plan.apply(edit)  # First, so that a file we cannot edit costs nobody a working key.
    agent = cloud.issue_key(connection, target.repo, agent)
    problem = cloud.set_secrets(target.repo, agent["api_key"])
    report |= {
        "agent_id": agent["agent_id"],
        "secrets": cloud.SECRETS,
        "secrets_set": not problem,
        "api_key": agent["api_key"] if problem else None,
        "mcp": cloud.mcp_settings(connection.environment.server_name, connection.url),
    }
    if problem:
        output.warn(f"The repository's secrets are not set: {problem}.")
    output.result(report, lambda: _show_steps(report, connection.url))


def _show_steps(report: Json, url: str) -> None:
    secrets, settings = " and ".join(report["secrets"]), f"github.com/{report['repo']}/settings"
    output.note(f"Wrote {report['hooks_file']}.")
    if report["secrets_set"]:
        output.note(f"Set the Agents secrets {secrets}.")
    output.note(f"\nCommit that file to the default branch. Then, at https://{settings}:")
    if not report["secrets_set"]:
        output.note(f"- Under Secrets and variables, Agents, save this key as both {secrets}:")
        output.show(report["api_key"])
    output.note(f"- Allow {urlsplit(url).hostname} in the cloud agent's firewall.")
    output.note("- Paste this into the cloud agent's MCP configuration:")
    output.show(json.dumps(report["mcp"], indent=2))
