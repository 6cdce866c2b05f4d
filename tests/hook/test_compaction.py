"""Gemini CLI and Copilot CLI start nothing after a compaction, and Gemini logs rows again."""

import json
import uuid

import pytest


def gemini_row(kind, text):
    return {"id": str(uuid.uuid4()), "type": kind, "content": [{"text": text}]}


@pytest.mark.parametrize("capture", ["1", "0"])
def test_gemini_gets_the_brief_once_after_compacting_and_no_prompt_is_copied(
    kemory, chat, captured, monkeypatch, capture
):
    monkeypatch.setenv("KEMORY_AUTO_CAPTURE", capture)
    session = chat()

    def at_the_next_prompt():
        payload = session.payload(hook_event_name="BeforeAgent")
        return kemory.hook("prompt", payload, agent="gemini-cli")

    session.log(gemini_row("user", "First"))
    assert at_the_next_prompt() == ""
    for row in (
        gemini_row("user", "A summary"),
        gemini_row("gemini", "Got it. Thanks for the additional context!"),
        gemini_row("user", "First"),
        {"$patch": {"removeIds": ["1"]}},
        gemini_row("user", "Second"),
    ):
        session.log(row)

    reply = json.loads(at_the_next_prompt())["hookSpecificOutput"]
    assert reply["hookEventName"] == "BeforeAgent"
    assert "just compacted" in reply["additionalContext"]
    assert at_the_next_prompt() == ""
    assert captured() == (["- First", "- Second"] if capture == "1" else [])


def test_copilot_gets_the_brief_once_after_compacting(kemory):
    def hook(name, event):
        return kemory.hook(name, {"sessionId": "s"}, "--event", event, agent="copilot")

    assert hook("prompt", "UserPromptSubmit") == ""
    hook("capture", "PreCompact")
    assert "just compacted" in hook("prompt", "UserPromptSubmit")
    assert hook("prompt", "UserPromptSubmit") == ""


def test_gemini_keeps_a_repeated_prompt_but_not_a_stop_hook_s_words(kemory, chat, captured):
    session = chat()
    for logged in ("Go on", "Run the linter", "Go on"):
        session.log(gemini_row("user", logged))
        payload = session.payload(hook_event_name="AfterAgent", prompt="Go on")
        kemory.hook("capture", payload, agent="gemini-cli")
    assert captured() == ["- Go on", "- Go on"]
