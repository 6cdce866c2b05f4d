"""Qwen Code, which gets its brief with the first prompt and is captured from the same hook."""

import json

import pytest

from tests.real.clients import DUMMY_KEY
from tests.real.model import FINAL_TEXT, ModelServer, Tool
from tests.real.programs import tool
from tests.real.test_rules import REASON, RULE

NOTE = "Releases are cut on Thursdays"
QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}


def ask(machine, prompt, *options, steps=()):
    program = tool("npm/node_modules/.bin/qwen")
    with ModelServer(steps) as model:
        env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": DUMMY_KEY}
        words = ["--auth-type", "openai", "--model", "scripted", "--yolo", *options, "-p", prompt]
        run = machine.run(program, *words, env=env)
    assert FINAL_TEXT in run.stdout and model.pending == [], run.stdout + run.stderr
    return [request for request in model.requests if (None, "tool_search") in request.tools]


def test_the_brief_comes_once_and_only_typed_prompts_are_stored(machine):
    machine.write(".qwen/settings.json", json.dumps(QUIET))
    machine.write("project/notes.txt", "A file's own words")
    machine.connect("qwen")
    machine.kemory("remember", NOTE)
    shell = Tool("run_shell_command", {"command": "echo tool$((6*7))", "is_background": False})
    # The model has to search for an MCP tool, and then calls it through another.
    name = "mcp__kemory__kemory_recall_memory"
    search = Tool("tool_search", {"query": f"select:{name}"})
    recall = Tool("tool_call", {"name": name, "arguments": {"query": "releases"}})

    turns = ask(machine, "Deploy the walrus", steps=[shell, search, recall])
    ask(machine, "Deploy the walrus", "--continue")
    ask(machine, "Read @notes.txt now")

    assert [turn.text.count(NOTE) for turn in turns[:3]] == [1, 1, 1]
    assert NOTE in str(turns[3].body["messages"][-1])  # What the tool found.
    stored = sorted(machine.captured().splitlines())
    assert stored == ["- Deploy the walrus", "- Deploy the walrus", "- Read @notes.txt now"]


@pytest.mark.parametrize("is_deferred", [False, True])
def test_a_rule_blocks_a_shell_that_is_reached_through_another_tool_too(machine, is_deferred):
    only_reading = {"tools": {"eager": ["read_file"]}} if is_deferred else {}
    machine.write(".qwen/settings.json", json.dumps(QUIET | only_reading))
    machine.connect("qwen")
    machine.kemory("rules", "verify", machine.kemory("rules", "add", REASON, *RULE)["id"], "--yes")

    def shell(command):
        call = {"name": "run_shell_command", "arguments": {"command": command}}
        return Tool("tool_call", call) if is_deferred else Tool(**call)

    search = Tool("tool_search", {"query": "select:run_shell_command"})
    turns = ask(machine, "Go", steps=[search, shell("touch seal"), shell("touch walrus")])

    assert REASON in str(turns[-1].body["messages"][-1])
    assert (machine.project / "seal").exists() and not (machine.project / "walrus").exists()
