"""What a client holds back until its user agrees. Doctor reports it, and never agrees for them."""

import os
from collections.abc import Iterator
from pathlib import Path

from kemory.connect import approvals, locations
from kemory.connect.doctor.findings import Finding, failed
from kemory.connect.doctor.wiring import Wiring
from kemory.editing.document import read_document
from kemory.text import count

_GEMINI = "gemini-cli"
_TRUSTED_FOLDERS = [
    "${GEMINI_CLI_TRUSTED_FOLDERS_PATH}",
    "${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json",
]


def hook_approval(wiring: Wiring) -> Iterator[Finding]:
    host = wiring.host
    if not (host.hooks and host.hooks.approvals_at and wiring.hooks):
        return
    check = f"hook approval: {host.id}"
    if waiting := approvals.pending(host, host.hooks):
        detail = f"{host.name} skips {count(waiting, 'hook')} until you approve."
        yield failed(check, detail, f"In {host.name}, approve kemory's hooks with /hooks.")
    else:
        yield Finding(check, "pass", "approved")


def folder_trust(wiring: Wiring) -> Iterator[Finding]:
    host = wiring.host
    if host.id != _GEMINI:
        return
    check, here = f"folder trust: {host.id}", Path.cwd().resolve()
    settings = read_document(locations.choose(host.server.file))
    rules = read_document(locations.candidates(_TRUSTED_FOLDERS)[0]).data
    is_enforced = settings.get(("security", "folderTrust", "enabled")) is not False
    forced = {"true": True, "false": False}.get(os.environ.get("GEMINI_CLI_TRUST_WORKSPACE", ""))
    if forced or (forced is None and (not is_enforced or _is_trusted(here, rules))):
        refused = [locations.tilde(path) for path in rules if rules[path] == "DO_NOT_TRUST"]
        others = f"; kemory is off in {', '.join(refused)}" if refused and is_enforced else ""
        yield Finding(check, "pass", f"this folder is trusted{others}")
    elif here == Path.home().resolve():
        yield Finding(check, "skip", "run doctor in a project to check it")
    else:
        detail = f"{host.name} does not trust {locations.tilde(here)}, so kemory is off there."
        yield failed(check, detail, "Start `gemini` in that folder, and trust it when asked.")


def _is_trusted(folder: Path, rules: dict[str, object]) -> bool:
    """The longest rule that covers the folder decides."""
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(os.path.realpath(covered)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
