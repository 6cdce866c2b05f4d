"""What our plugins do inside the real clients."""

import json
import sys

from tests.conftest import KEMORY
from tests.real.model import Tool


def test_claude_code_s_plugin_comes_and_goes_without_a_trace_in_its_settings(machine):
    def installed():
        listing = json.loads(machine.run("claude", "plugin", "list", "--json").stdout)
        return "kemory@kemory-cli" in [plugin["id"] for plugin in listing]

    original = '{\n\t"theme":   "dark",\n\t"cleanupPeriodDays": 30.0\n}'
    machine.write(".claude/settings.json", original)

    machine.kemory("mcp", "install", "--host", "claude-code")
    assert installed()
    assert not machine.kemory("mcp", "install", "--host", "claude-code")["items"][0]["changed"]

    machine.kemory("disconnect", "--host", "claude-code")
    assert (machine.home / ".claude/settings.json").read_text() == original
    assert not installed()


def test_opencode_s_plugin_sends_what_was_typed_and_no_sub_agent_s_task(machine):
    machine.kemory("mcp", "install", "--host", "opencode")
    recorder, log = machine.home / "recorder", machine.home / "log"
    machine.write(
        recorder,
        f"#!{sys.executable}\nimport sys\n"
        f"print(sys.stdin.read(), file=open({str(log)!r}, 'a'))\n"
        "print('The brief' if 'session-start' in sys.argv else 'A reminder')\n",
    )
    recorder.chmod(0o755)
    plugin = machine.home / ".config/opencode/plugins/kemory.js"
    plugin.write_text(plugin.read_text().replace(str(KEMORY.resolve()), str(recorder)))
    task = {"description": "Look", "prompt": "A sub-agent's task", "subagent_type": "general"}
    typed = ['"Quoted" start, a \\ and $& a "quoted" end', "Second prompt"]

    run = machine.ask("opencode", typed[0], [Tool("task", task)])
    resumed = machine.ask("opencode", typed[1], resume=True)

    assert any(task["prompt"] in turn.text and "The brief" not in turn.text for turn in run.turns)
    assert run.turns[0].text.count("The brief") == resumed.turns[0].text.count("The brief") == 1
    payloads = [json.loads(line) for line in log.read_text().splitlines()]
    assert [prompt["text"] for sent in payloads for prompt in sent.get("prompts", [])] == typed
    assert len(payloads) == 6  # A brief, a prompt hook and a capture for each run.
    assert run.turns[0].text.count("A reminder") == 1
