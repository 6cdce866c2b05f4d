"""What one real client writes in the journal reaches the model in another."""

import pytest

from tests.real.clients import CLIENTS
from tests.real.model import Mcp, Shell

ERROR = "/ci/app/db.py:12: OperationalError: pool 0x7f3a is exhausted"
FIX = "Close the cursor in the export job"
FIRST_ACTION = "Finish the tax rounding"
# The same error, from another folder, line and address.
FAILS = Shell('echo "$PWD/db.py:80: OperationalError: pool 0x55e1 is exhausted" >&2; exit 3')


def call(tool, **arguments):
    return Mcp("kemory", f"kemory_{tool}", arguments)


@pytest.mark.parametrize("host", CLIENTS)
def test_the_known_fix_reaches_the_model_when_the_command_fails(machine, host):
    machine.kemory("toolsets", "enable", "journal")
    machine.connect(host)

    steps = [call("record_failure", error=ERROR, fix=FIX), Shell("echo Error: new; exit 1"), FAILS]
    run = machine.ask(host, "Run the export", steps)

    # The model's own call has the first mention.
    assert [turn.text.count(FIX) for turn in run.turns] == [0, 1, 1, 2]


def test_one_client_takes_over_from_another(machine):
    machine.kemory("toolsets", "enable", "journal", "team")
    machine.connect("claude-code", "codex")
    leaving = [
        call("record_failure", error=ERROR, root_cause="A leaked cursor", fix=FIX),
        call("write_handoff", first_action=FIRST_ACTION),
        call("post_tasks", tasks=[{"title": "Export the invoices"}]),
    ]
    machine.ask("codex", "Wrap up", leaving)
    [task] = machine.kemory("board")["tasks"]

    taking_over = [
        FAILS,
        call("work_on_task", action="claim"),
        call("work_on_task", action="done", id=task["id"], note="All 12 exported"),
        call("send_message", to="codex", text="The invoices are out"),
    ]
    turns = machine.ask("claude-code", "Carry on", taking_over).turns

    assert FIRST_ACTION in turns[0].text
    assert turns[1].text.count(FIX) == turns[0].text.count(FIX) + 1
    [task] = machine.kemory("board")["tasks"]
    assert (task["state"], task["result"]) == ("done", "All 12 exported")
    assert "The invoices are out" in machine.ask("codex", "Any news?").turns[0].text
