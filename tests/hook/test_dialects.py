"""Each client's payloads and replies, and hooks that one event starts twice."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

NOTE = "Uses tabs."
NESTED = ["hookSpecificOutput", "additionalContext"]
SUBMIT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "yes"}
START = {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}
GROK = {"hookEventName": "user_prompt_submit", "sessionId": "s", "prompt": "yes"}
PROMPTS = {
    "augment": {"conversation_id": "s", "conversation": {"userPrompt": "yes"}},
    "cline": {"taskId": "s", "userPromptSubmit": {"prompt": "yes"}},
    "goose": {"event": "UserPromptSubmit", "session_id": "s", "message": "yes"},
    "grok": GROK,
    "hermes": {"session_id": "s", "extra": {"user_message": "yes"}},
    "kimi": SUBMIT | {"prompt": [{"type": "text", "text": "yes"}, {"type": "image"}]},
    "kiro": SUBMIT,
    "qwen": SUBMIT | {"prompt": "yes, and a file's text", "submitted_prompt": "yes"},
    "vibe": SUBMIT | {"hook_event_name": "pre_agent", "transcript_path": "messages.jsonl"},
    "windsurf": {"trajectory_id": "s", "tool_info": {"user_prompt": "yes"}},
}


@pytest.fixture
def noted(kemory):
    kemory("remember", NOTE)


@pytest.mark.parametrize(
    ("agent", "kind", "keys"),
    [
        ("antigravity", "session-start", ["injectSteps", 0, "systemMessage", "systemMessage"]),
        ("augment", "session-start", NESTED),
        ("cline", "session-start", ["contextModification"]),
        ("devin", "session-start", ["additionalContext"]),
        ("droid", "session-start", NESTED),
        ("hermes", "prompt", ["context"]),
        ("kilo", "session-start", []),
        ("kimi", "prompt", []),
        ("kiro", "session-start", []),
        ("qwen", "prompt", NESTED),
        ("vibe", "session-start", ["hook_specific_output", "additional_context"]),
    ],
)
def test_the_brief_comes_in_the_client_s_dialect(kemory, noted, agent, kind, keys):
    out = kemory.hook(kind, SUBMIT if kind == "prompt" else START, agent=agent)
    reply = json.loads(out) if keys else out
    for key in keys:
        reply = reply[key]
    assert f"] {NOTE}\n" in reply
    assert kemory.hook("prompt", SUBMIT, agent=agent) == ""


@pytest.mark.parametrize("agent", PROMPTS)
def test_a_double_is_dropped_and_a_later_turn_s_same_words_are_kept(kemory, captured, agent):
    payload = PROMPTS[agent]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda kind: kemory.hook(kind, payload, agent=agent), ["prompt", "capture"]))
    kemory.hook("capture", {"session_id": "s", "hook_event_name": "Stop"}, agent=agent)
    kemory.hook("capture", payload, agent=agent)
    assert captured() == ["- yes", "- yes"]


def test_a_brief_at_the_prompt_comes_again_after_compacting_and_resuming(kemory, noted):
    def is_briefed():
        return NOTE in kemory.hook("prompt", SUBMIT, agent="kimi")

    assert is_briefed() and not is_briefed()
    kemory.hook("capture", {"session_id": "s", "hook_event_name": "PreCompact"}, agent="kimi")
    assert is_briefed() and not is_briefed()
    assert kemory.hook("session-start", START | {"source": "resume"}, agent="kimi") == ""
    assert is_briefed() and not is_briefed()


def test_each_start_has_one_brief(kemory, noted):
    def briefs(source):
        payload = START | {"source": source}
        with ThreadPoolExecutor() as pool:
            return "".join(pool.map(kemory.hook, ["session-start"] * 2, [payload] * 2)).count(NOTE)

    assert [briefs(source) for source in ("startup", "compact", "clear", "resume")] == [1] * 4
    kemory.hook("capture", {"session_id": "s", "hook_event_name": "Stop"})
    assert briefs("resume") == 1


@pytest.mark.parametrize(
    ("extra", "variable", "key"),
    [
        ({"cursor_version": "3"}, "COPILOT_CLI", "additional_context"),
        ({"timestamp": "2027-01-01T00:00:00Z"}, "COPILOT_CLI", "additionalContext"),
        ({}, "DEVIN_PROJECT_DIR", "additionalContext"),
        ({"transcript_path": "s.jsonl"}, "DEVIN_PROJECT_DIR", "hookSpecificOutput"),
        ({"transcript_path": "s.jsonl"}, "COPILOT_CLI", "hookSpecificOutput"),
    ],
)
def test_claude_code_s_hook_answers_whoever_ran_it(kemory, extra, variable, key):
    reply = kemory.hook("session-start", START | extra, env={variable: "1", "CLAUDECODE": "1"})
    assert next(iter(json.loads(reply))) == key


def test_grok_running_other_clients_hooks_stores_one_prompt_as_its_own(kemory):
    assert kemory.hook("prompt", GROK) == ""
    kemory.hook("capture", GROK, agent="grok")
    assert [memory["metadata"]["source"] for memory in kemory.json("export")] == ["grok"]


def test_antigravity_s_transcript_gives_only_what_was_typed(kemory, captured, home):
    content = (
        "<USER_REQUEST>\nFix it\n</USER_REQUEST>\n<ADDITIONAL_METADATA>x</ADDITIONAL_METADATA>"
    )
    rows = [{"type": "USER_INPUT", "source": s, "content": content} for s in ("USER_EXPLICIT", "X")]
    (home / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    payload = {"conversationId": "s", "transcriptPath": home / "t.jsonl"}
    kemory.hook("capture", payload, "--event", "Stop", agent="antigravity")
    assert captured() == ["- Fix it"]


def test_files_that_an_older_qwen_adds_to_a_prompt_are_not_stored(kemory, captured):
    added = "\n--- Content from referenced files ---\nIts words\n--- End of content ---"
    kemory.hook("prompt", SUBMIT | {"prompt": f"Read @a.txt{added}"}, agent="qwen")
    assert captured() == ["- Read @a.txt"]
