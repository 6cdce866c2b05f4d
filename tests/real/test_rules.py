"""One verified rule blocks a command, and an edit, in each of the real clients."""

import pytest

from tests.real import codex
from tests.real.clients import CLIENTS
from tests.real.model import Shell, Tool

REASON = "The walrus is not to be touched"
RULE = ("--deny", r"touch\s+.*walrus|\.env$", "--must-fail", "touch walrus", "--must-pass", "ls")


def writing(host, file):
    patch = f"apply_patch <<'E'\n*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\nE"
    return {
        "claude-code": Tool("Write", {"file_path": file, "content": "x"}),
        "codex": Shell(patch),
        "gemini-cli": Tool("write_file", {"file_path": file, "content": "x"}),
        "copilot-cli": Tool("create", {"path": file, "file_text": "x"}),
        "opencode": Tool("write", {"filePath": file, "content": "x"}),
    }[host]


@pytest.mark.parametrize("host", CLIENTS)
def test_a_rule_blocks_once_it_is_verified(machine, host):
    machine.connect(host)
    rule = machine.kemory("rules", "add", REASON, *RULE)
    other = machine.kemory("rules", "add", "Another proposal")
    verifying = Shell(f"{machine.command} rules verify {other['id']} --yes")
    unguarded, refusal = {
        # Its own permissions refuse a program outside the project, so only its mark is checked.
        "copilot-cli": ([Shell("env")], "COPILOT_CLI=1"),
    }.get(host, ([verifying], "this is an agent's shell"))
    run = machine.ask(host, "Go", [Shell("touch walrus-1"), *unguarded])
    assert refusal in run.turns[-1].text

    machine.kemory("rules", "verify", rule["id"], "--yes")
    if host == "codex":
        waiting = [hook for hook in codex.hooks(machine) if hook["trustStatus"] != "trusted"]
        assert ["hook guard" in hook["command"] for hook in waiting] == [True]
        codex.approve_hooks(machine)
    steps = [
        Shell("touch walrus-2"),
        writing(host, str(machine.project / "a.env")),
        verifying,
        Shell("touch otter"),
    ]
    run = machine.ask(host, "Go", steps)

    made = {file.name for file in machine.project.glob("[!.]*")}
    assert made == {"walrus-1", "otter"}
    told = [turn.text.count(f"verified: {REASON}") for turn in run.turns[:3]]
    assert told[0] < told[1] < told[2]
    assert [one["status"] for one in machine.kemory("rules", "list")["items"]][1] == "proposed"

    file = machine.home / ".kemory/verified-rules.json"
    file.write_text(file.read_text()[:-5])
    run = machine.ask(host, "Go", [Shell("touch walrus-3"), Shell("touch seal")])
    assert {file.name for file in machine.project.glob("[!.]*")} == made | {"seal"}
    assert "kemory doctor --fix" in run.turns[0].text
