"""After `kemory connect`, the real clients share one memory."""

import json
from collections import Counter

import pytest

from tests.real import codex
from tests.real.clients import CLIENTS
from tests.real.model import FINAL_TEXT, Answer, Mcp, Shell

NOTE = "Releases are cut on Thursdays"
REASON = "Run the linter first"
EARLY_OUTPUT = "1998\n1999"
SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
RECALL = Mcp("kemory", "kemory_recall_memory", {"query": "zeppelin"})
STORE = Mcp("kemory", "kemory_store_memory", {"content": "The zeppelin docks at pier nine"})
MEMORY_TOOLS = "store_memory recall_memory delete_memory get_context list_namespaces"
MEMORY_TOOLS += " get_history rate_memory"

each_client = pytest.mark.parametrize("host", CLIENTS)


@each_client
def test_the_brief_and_the_tools_reach_the_first_request_once(machine, host):
    machine.connect(host)
    machine.connect(host)
    machine.kemory("remember", NOTE)

    first = machine.ask(host, "Say hello").turns[0]

    assert first.text.count(NOTE) == 1
    offered = Counter(name.rpartition("kemory_")[2] for _, name in first.tools)
    assert {name: offered[name] for name in MEMORY_TOOLS.split()} == Counter(MEMORY_TOOLS.split())


@each_client
def test_the_model_stores_and_recalls(machine, host):
    machine.connect(host)

    run = machine.ask(host, "Take a note", [STORE, RECALL])

    [stored] = [m for m in machine.kemory("recall", "zeppelin")["items"] if "pier" in m["content"]]
    text = stored["content"]
    assert run.turns[-1].text.count(text) > run.turns[-2].text.count(text)


def test_codex_asks_before_a_deletion(machine):
    machine.connect("codex")
    memory_id = machine.kemory("remember", NOTE)["memory_id"]
    delete = Mcp("kemory", "kemory_delete_memory", {"memory_id": memory_id})

    def kept():
        return NOTE in json.dumps(machine.kemory("recall", "Thursdays"))

    machine.ask("codex", "Drop that note", [delete])
    assert kept()
    approved = ["-c", 'mcp_servers.kemory.default_tools_approval_mode="approve"']
    machine.ask("codex", "Drop that note", [delete], args=approved)
    assert not kept()


@each_client
def test_each_prompt_is_stored_once_and_nothing_else_is(machine, host):
    machine.connect(host)
    machine.kemory("remember", NOTE)

    machine.ask(host, f"Deploy the walrus with {SECRET} today", [Shell("echo tool$((6*7))")])
    assert machine.captured().count("Deploy the walrus") == 1
    resumed = machine.ask(host, "Now feed the penguin", resume=True)

    assert FINAL_TEXT in resumed.turns[0].text, "The session was not resumed."
    captured = machine.captured()
    assert captured.count("Deploy the walrus") == captured.count("Now feed the penguin") == 1
    for injected in (NOTE, FINAL_TEXT, "tool42", "_context>", "current_datetime", '"Now feed'):
        assert injected not in captured
    for file in (machine.home / ".kemory").rglob("*"):
        assert file.is_dir() or SECRET.encode() not in file.read_bytes(), file


def test_a_prompt_that_copilot_logs_after_its_last_hook_is_picked_up(machine):
    machine.connect("copilot-cli", "codex")
    machine.ask("copilot-cli", "Weigh the otter", seconds=0)

    assert "Weigh the otter" in machine.ask("codex", "Say hello").turns[0].text
    assert machine.captured().count("Weigh the otter") == 1


def test_what_was_said_in_one_client_is_in_the_next_one_s_brief(machine):
    machine.connect(*CLIENTS)
    hosts = [*CLIENTS, "claude-code"]
    prompts = [f"Paint fence number {number} today" for number in range(len(hosts))]

    briefs = [machine.ask(*pair).turns[0].text for pair in zip(hosts, prompts, strict=True)]

    for earlier, host, brief in zip(prompts, hosts[1:], briefs[1:], strict=False):
        assert earlier in brief, host
    captured = machine.captured()
    assert [captured.count(prompt) for prompt in prompts] == [1] * len(prompts)


def add_a_stop_hook(machine, host, times):
    """One of the user's, which sends the model back to work so many times."""
    verdict = json.dumps({"decision": "block", "reason": REASON})
    command = f"echo >> stops; [ $(wc -l < stops) -gt {times} ] || echo '{verdict}'"
    hook = {"type": "command", "command": command}
    path, content = {
        "claude-code": (".claude/settings.json", {"hooks": {"Stop": [{"hooks": [hook]}]}}),
        "codex": (".codex/hooks.json", {"hooks": {"Stop": [{"hooks": [hook]}]}}),
        "gemini-cli": (".gemini/settings.json", {"hooks": {"AfterAgent": [{"hooks": [hook]}]}}),
        "copilot-cli": (".copilot/hooks/mine.json", {"version": 1, "hooks": {"agentStop": [hook]}}),
    }[host]
    machine.write(path, json.dumps(content))


@each_client
def test_the_brief_comes_again_after_compaction(machine, host):
    if host in ("gemini-cli", "copilot-cli"):
        # These get it with the next turn, and resuming would give it to them anyway.
        add_a_stop_hook(machine, host, times=2)
    machine.connect(host)
    machine.kemory("remember", NOTE)
    steps = [Shell(f"seq {n}000 {n}999") for n in range(1, 4)]

    if host == "claude-code":
        machine.ask(host, "Count the herons", steps)
        machine.ask(host, "/compact", resume=True)
        run = machine.ask(host, "Carry on", resume=True)
    else:
        limit = ["-c", "model_auto_compact_token_limit=100000"] if host == "codex" else []
        run = machine.ask(host, "Count the herons", steps, too_long=EARLY_OUTPUT, args=limit)

    assert EARLY_OUTPUT not in run.turns[-1].text, "The history was not compacted."
    assert NOTE in run.turns[-1].text
    assert "just compacted" in run.turns[-1].text
    assert machine.captured().removeprefix("- Carry on\n") == "- Count the herons"


def test_gemini_s_summary_and_its_copies_of_prompts_are_not_prompts(machine):
    machine.connect("gemini-cli")
    machine.ask("gemini-cli", "Count the herons", [Shell("seq 1000 1999")])

    run = machine.ask("gemini-cli", "Go on", [Shell("true")], resume=True, too_long=EARLY_OUTPUT)

    assert EARLY_OUTPUT not in run.turns[-1].text, "The history was not compacted."
    assert machine.captured() == "- Go on\n- Count the herons"


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini-cli", "copilot-cli"])
@pytest.mark.parametrize("steps", [[], [Shell("true"), Answer(), Shell("true")]], ids=["", "tools"])
def test_what_the_user_s_stop_hook_tells_the_model_is_not_a_prompt(machine, host, steps):
    add_a_stop_hook(machine, host, times=1)
    machine.connect(host)

    run = machine.ask(host, "Tidy the garden", steps)

    assert REASON in run.turns[-1].text
    assert machine.captured() == "- Tidy the garden"


def test_codex_s_approvals_survive_reconnecting_and_disconnecting(machine):
    def statuses():
        return {(h["eventName"], h["command"]): h["trustStatus"] for h in codex.hooks(machine)}

    def add_a_hook_of_the_user_s(command):
        file = machine.home / ".codex" / "hooks.json"
        content = json.loads(file.read_text()) if file.exists() else {"hooks": {}}
        for event in ("SessionStart", "Stop"):
            group = {"hooks": [{"type": "command", "command": command}]}
            content["hooks"].setdefault(event, []).append(group)
        machine.write(file, json.dumps(content, indent=2))

    add_a_hook_of_the_user_s("echo before")
    codex.approve_hooks(machine)
    before = statuses()
    machine.kemory("connect", "--host", "codex")
    assert statuses().items() > before.items()
    add_a_hook_of_the_user_s("echo after")  # Approval goes by position, and this one follows ours.
    codex.approve_hooks(machine)
    approved = statuses()
    assert set(approved.values()) == {"trusted"}

    machine.kemory("connect", "--host", "codex")
    assert statuses() == approved

    machine.kemory("disconnect", "--host", "codex")
    assert statuses() == {hook: "trusted" for hook in approved if hook[1].startswith("echo")}


@each_client
def test_a_memory_beyond_the_brief_comes_with_the_prompt_that_calls_for_it(machine, host):
    machine.connect(host)
    fix = "ERR_STALE_WALRUS goes away once the tusks are rebuilt"
    rows = [{"content": text} for text in (fix, *(f"Filler number {n}" for n in range(70)))]
    (machine.home / "notes.json").write_text(json.dumps(rows))
    machine.kemory("import", machine.home / "notes.json")

    assert machine.ask(host, "Why ERR_STALE_WALRUS?").turns[0].text.count(fix) == 1
    assert "tusks" not in machine.captured()
