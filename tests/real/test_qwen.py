"""Qwen Code, which gets its brief with the first prompt and is captured from the same hook."""

import json

from tests.real.clients import DUMMY_KEY
from tests.real.model import FINAL_TEXT, Mcp, ModelServer, Tool
from tests.real.programs import tool

NOTE = "Releases are cut on Thursdays"


def ask(machine, prompt, *options, steps=()):
    program = tool("npm/node_modules/.bin/qwen")
    with ModelServer(steps) as model:
        env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": DUMMY_KEY}
        words = ["--auth-type", "openai", "--model", "scripted", "--yolo", *options, "-p", prompt]
        run = machine.run(program, *words, env=env)
    assert FINAL_TEXT in run.stdout and model.pending == [], run.stdout + run.stderr
    return [request for request in model.requests if request.tools]


def test_the_brief_comes_once_and_only_typed_prompts_are_stored(machine):
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    machine.write(".qwen/settings.json", json.dumps(quiet))
    machine.write("project/notes.txt", "A file's own words")
    machine.connect("qwen")
    machine.kemory("remember", NOTE)
    shell = Tool("run_shell_command", {"command": "echo tool$((6*7))", "is_background": False})
    # MCP tools stay hidden until the model searches for them.
    search = Tool("tool_search", {"query": "select:mcp__kemory__kemory_recall_memory"})
    recall = Mcp("kemory", "kemory_recall_memory", {"query": "releases"})

    turns = ask(machine, "Deploy the walrus", steps=[shell, search, recall])
    ask(machine, "Deploy the walrus", "--continue")
    ask(machine, "Read @notes.txt now")

    assert turns[-1].text.count(NOTE) == 2  # The brief, and what the tool found.
    assert turns[0].text.count(NOTE) == turns[1].text.count(NOTE) == 1
    stored = sorted(machine.captured().splitlines())
    assert stored == ["- Deploy the walrus", "- Deploy the walrus", "- Read @notes.txt now"]
