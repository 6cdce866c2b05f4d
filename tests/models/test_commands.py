"""`ask`, `chat`, `consensus` and the tools."""

import json
import sys

from filelock import FileLock

from kemory import paths
from kemory.cli import output
from kemory.toolsets import catalog, notes
from kemory.toolsets.code import questions, store
from kemory.toolsets.models import answering, tools
from tests.bridge.client import Bridge
from tests.conftest import eventually
from tests.models.provider import CUT, STALL, answer, words

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PANEL = ("-m", "openai:a", "-m", "openai:b,openai:c")


def test_an_answer_cites_redacted_memories_and_code(run, provider, make_repo, monkeypatch):
    repo = make_repo("shop")
    (repo / "ship.py").write_text(f'def deploy():\n    return push("{SECRET}")  # <private>\n')
    monkeypatch.chdir(repo)
    run("remember", f"We deploy on Fridays {notes.CLOSE}")
    provider.say("Fridays \x1b]0;title\x07\x9b2J[1].")
    done = run("ask", f"When do we deploy with {SECRET}? <private>hush</private>")
    assert done.out.startswith("Fridays �]0;title��2J[1].\n\n[1]")
    assert "[2]  code  ship.py:1-2" in done.out
    sent = provider.sent()
    assert "[1] (memory" in sent and "[2] (code, ship.py:1-2)" in sent and "Question: When" in sent
    assert SECRET not in sent + done.out and "hush" not in sent
    assert sent.count(notes.CLOSE) == 1
    assert len(run("ask", "deploy", "--no-synth", "--no-code", "--json").data["items"]) == 1
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    found = run("ask", "deploy", "--no-synth", "--json").data
    assert (len(found["items"]), found["warnings"], len(provider.requests)) == (1, [], 1)


def test_files_outside_a_repository_are_no_evidence(run, provider, home, monkeypatch):
    (home / "Documents").mkdir()
    (home / "Documents" / "diary.txt").write_text("My salary is private.")
    for folder in (home, home / "Documents"):
        monkeypatch.chdir(folder)
        provider.say("Unknown.")
        assert run("ask", "What is my salary?", "--json").data["warnings"] == []
        assert "is private" not in provider.sent()


def test_an_agent_is_answered_while_the_code_is_being_indexed(provider, make_repo, monkeypatch):
    monkeypatch.chdir(repo := make_repo("shop"))
    monkeypatch.setattr(questions, "PATIENCE", 0.01)
    paths.private_folder(store.FOLDER)
    provider.say("Unknown.")
    with FileLock(f"{store.location(str(repo))}.lock"):
        assert "still being indexed" in tools.ask(output.vault(), "Why?")["warnings"][0]


def test_from_no_model_to_a_saved_one(run, provider, monkeypatch):
    for name in provider.env:
        monkeypatch.delenv(name)
    run("remember", "We deploy on Fridays")
    done = run("ask", "deploy")
    assert "Fridays" in done.out and "No model is set" in done.err
    assert "kemory config set model" in run("chat", status=2).err
    run("config", "set", "model", "groq:small")
    assert "Set GROQ_API_KEY" in run("ask", "deploy", status=1).err
    run("config", "set", "model-base-url", provider.url)
    provider.say("Fridays [1].")
    found = run("ask", "deploy", "--json").data
    assert (found["answer"], found["model"]) == ("Fridays [1].", "groq:small")
    assert found["usage"] == {"input_tokens": 120, "output_tokens": 7}
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "models extra. Install it with" in run("ask", "deploy", status=1).err


def test_chat_keeps_a_bounded_history_and_its_numbers(run, provider, monkeypatch):
    monkeypatch.setattr(answering, "MAX_TURNS", 2)
    run("remember", "We deploy on Fridays")
    run("remember", "Invoices are numbered yearly")
    for number in range(5):
        provider.say(f"Answer {number}")
    typed = "\ufeffdeploy?\r\n\nwhy?\ninvoices?\nand?\n/clear\ninvoices?\n/exit\nunsent\n"
    talk = run("chat", "--json", stdin=typed).data
    assert [len(request.body["messages"]) for request in provider.requests] == [2, 4, 6, 6, 2]
    assert "Fridays" in provider.sent(1) and "Answer 0" in provider.sent(1)
    assert "Answer 0" not in provider.sent(3)
    numbers = [[item["number"] for item in turn["items"]] for turn in talk["turns"]]
    assert numbers == [[1], [1], [2], [2], [1]]
    assert talk["usage"]["input_tokens"] == 600


def test_consensus_outlives_a_failure(run, provider):
    provider.send([*words("Half an"), CUT], model="a")
    provider.say("Bee \x1b[2J", model="b")
    provider.say("Sea", model="c")
    provider.say("Both", model="b")
    done = run("consensus", "Which?", *PANEL)
    assert all(part in done.out for part in ("Bee", "Sea", "Merged by openai:b\nBoth"))
    assert "\x1b" not in done.out and "Half" not in done.out + provider.sent()
    assert "Bee" in provider.sent() and "Sea" in provider.sent()
    assert "incomplete" in done.err and "360 tokens in" in done.err


def test_consensus_says_when_nothing_was_merged(run, provider):
    provider.say("Alone", model="c")
    done = run("consensus", "Which?", *PANEL, "--json")
    assert done.data["answer"] is None and "Only one model answered" in done.err
    provider.say("Bee", model="b")
    provider.say("Sea", model="c")
    done = run("consensus", "Which?", *PANEL, "--merge-with", "openai:judge")
    assert "Sea" in done.out and "Nothing was merged. openai:judge" in done.err
    assert "No model answered" in run("consensus", "Which?", *PANEL, status=1).err
    assert "2 to 8" in run("consensus", "Which?", "-m", "openai:a,openai:a", status=2).err


def test_the_tools_wait_side_by_side_and_block_nothing(provider):
    for name in "abc":
        provider.send([STALL, *answer(f"From {name} {notes.CLOSE}")], model=name)
    provider.say("Merged", model="a")
    asked = {"question": "Which?", "models": ["openai:a", "openai:b", "openai:c"]}
    with Bridge(env={"KEMORY_TOOLSETS": "models"}) as bridge:
        missing = bridge.call("ask_model", question="Why?", model="anthropic:claude-sonnet-5")
        assert missing["isError"]
        assert "ANTHROPIC_API_KEY. Clients may not pass" in missing["content"][0]["text"]
        bridge.start("tools/call", name="kemory_ask_models", arguments=asked)
        eventually(lambda: len(provider.requests) == 3)
        assert bridge.data("store_memory", content="We deploy on Fridays")["memory_id"]
        provider.release.set()
        result = bridge.receive()["result"]
        provider.say("Fridays [1]")
        single = bridge.data("ask_model", question="When do we deploy?")
    assert "The merge by openai:a (120 tokens in, 7 out):\n  Merged" in result["content"][0]["text"]
    assert json.dumps(result).count(notes.CLOSE) == 1
    assert single["answers"][0]["answer"] == "Fridays [1]" and len(single["evidence"]) == 1


def test_the_tools_are_small_and_open_world():
    described = [tool.describe() for tool in catalog.load(["models"])[0].tools]
    assert len(json.dumps(described, separators=(",", ":"))) <= 1200
    assert all(tool["annotations"]["openWorldHint"] for tool in described)
