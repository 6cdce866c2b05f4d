import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kemory.hook import prompts
from tests.conftest import FIXTURES, eventually

BOTH = ["- Remember that we deploy on Fridays.\n- Use tabs in this repository."]
TOKEN = "ghp_" + "a1B2c3" * 6
FIX = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"


@pytest.mark.parametrize(
    ("agent", "transcript", "expected"),
    [
        ("claude-code", "claude-code/transcript.jsonl", BOTH),
        ("claude-code", "claude-code/transcript-interactive.jsonl", ["- Typed prompt"]),
        (
            "claude-code",
            "claude-code/transcript-compacted.jsonl",
            ["- first prompt\n- after compaction"],
        ),
        ("claude-code", "claude-code/transcript-subagent.jsonl", []),
        ("codex", "codex/transcript.jsonl", BOTH),
        ("codex", "codex/transcript-subagent.jsonl", []),
        ("gemini-cli", "gemini/transcript.jsonl", BOTH),
        ("gemini-cli", "gemini/transcript-subagent.jsonl", []),
        ("copilot", "copilot/transcript.jsonl", BOTH),
    ],
)
def test_only_typed_prompts_are_taken(kemory, captured, agent, transcript, expected):
    payload = {"session_id": "s", "transcript_path": FIXTURES / "clients" / transcript}
    kemory.hook("capture", payload, agent=agent)
    assert captured() == expected


def test_one_prompt_is_stored_at_once_and_only_once(kemory, chat):
    session = chat().say("<div>Why is this not centred?</div>")
    session.stop()
    session.stop("SessionEnd")
    (memory,) = kemory.json("export")
    assert memory["content"] == "- <div>Why is this not centred?</div>"
    assert (memory["namespace"], memory["session_id"]) == ("user:sessions", session.id)
    assert memory["metadata"]["source"] == "claude-code"


def test_parallel_hooks_on_a_new_vault_store_once(chat, captured):
    session = chat().say("one", "two")
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: session.stop(), range(12)))
    assert captured() == ["- one\n- two"]


def test_a_prompt_typed_twice_is_stored_twice(chat, captured):
    session = chat()
    session.say("continue").stop()
    session.say("continue").stop()
    assert captured() == ["- continue", "- continue"]


def test_what_does_not_fit_goes_into_the_next_memory(chat, captured):
    session = chat()
    session.start()
    long = " ".join(f"word{n}" for n in range(3000))
    session.say(*(f"prompt {n}" for n in range(30)), long).stop()
    memories = captured()
    assert [memory.count("- prompt") for memory in memories[:3]] == [12, 12, 6]
    assert max(map(len, memories)) <= 8000
    assert "".join(memory.removeprefix("- ") for memory in memories[3:]) == long


def test_an_enormous_prompt_is_cut_and_blocks_nothing(chat, captured):
    chat().say("a line of a pasted log\n" * 200_000, "next").stop()
    stored = "".join(captured())
    assert 1_000_000 < len(stored) < 1_010_000
    assert stored.endswith("[The rest was too long to keep.]\n- next")


def test_a_transcript_first_seen_late_gives_its_last_twelve(chat, captured):
    session = chat()
    for n in range(40):
        session.say(f"prompt {n}")
        session.log({"type": "assistant", "message": {"content": "x" * 200_000}})
    session.stop()
    assert captured() == ["\n".join(f"- prompt {n}" for n in range(28, 40))]


def test_only_the_new_part_is_read(chat, captured):
    session = chat().say("old", "x" * 500)
    session.stop()
    session.path.write_text(session.path.read_text().replace('"old"', '"odd"'))
    session.say("new").stop()
    assert captured()[1:] == ["- new"]


def test_a_half_written_row_waits(chat, captured):
    session = chat().say("first")
    row = json.dumps({"type": "user", "message": {"role": "user", "content": "second"}}) + "\n"
    for part in (row[:40], row[40:]):
        with session.path.open("a") as file:
            file.write(part)
        session.stop()
    assert captured() == ["- first", "- second"]


def test_a_rewritten_transcript_repeats_nothing(chat, captured):
    session = chat().say("one", "two")
    session.stop()
    session.path.write_text("")
    session.say("two", "three", "four").stop()
    assert captured() == ["- one\n- two", "- three\n- four"]


def test_a_forked_session_repeats_nothing(chat, captured):
    for session in (chat(), chat()):
        shutil.copy(FIXTURES / "clients/claude-code/transcript.jsonl", session.path)
        session.stop()
    assert captured() == BOTH


def test_secrets_and_private_text_never_reach_the_disk(chat, captured, home):
    chat().say(f"Push with {TOKEN} <private>my salary</private>now", "<private>x</private>").stop()
    assert captured() == ["- Push with [REDACTED] now"]
    on_disk = b"".join(path.read_bytes() for path in (home / ".kemory").iterdir())
    assert TOKEN[4:].encode() not in on_disk and b"salary" not in on_disk


def test_the_brief_is_not_saved_back(chat, captured):
    session = chat()
    session.say(f"{session.start()}\n\nFix the build").stop()
    assert captured() == ["- Fix the build"]


def test_what_is_typed_with_capture_off_is_never_taken(chat, captured, make_repo):
    repo = make_repo("shop")
    session = chat(repo)
    session.start()
    session.say("off by variable").stop(env={"KEMORY_AUTO_CAPTURE": "0"})
    (repo / ".kemory.toml").write_bytes(b"\xef\xbb\xbf# Quiet\r\ncapture = false\r\n")
    session.say("off by file").stop()
    (repo / ".kemory.toml").unlink()
    session.say("on").stop()
    assert captured() == ["- on"]


def test_capture_variables(kemory, chat):
    env = {
        "KEMORY_CAPTURE_MIN_NEW_TURNS": "4",
        "KEMORY_CAPTURE_MAX_TURNS": "2",
        "KEMORY_CAPTURE_NAMESPACE": "user:log",
        "KEMORY_CAPTURE_VISIBILITY": "agent-private",
    }
    session = chat()
    session.start()
    session.say("a", "b", "c").stop(env=env)
    assert kemory.json("export") == []
    session.stop("SessionEnd", env=env)
    assert [(m["content"], m["namespace"], m["visibility"]) for m in kemory.json("export")] == [
        ("- a\n- b", "user:log", "agent-private"),
        ("- c", "user:log", "agent-private"),
    ]


def test_prompts_in_the_payload_are_idempotent_by_id(kemory, captured):
    for ids in (["m1"], ["m1", "m2"]):
        payload = {"session_id": "s", "prompts": [{"id": id, "text": "again"} for id in ids]}
        kemory.hook("capture", payload, agent="opencode")
    assert captured() == ["- again", "- again"]


def test_cursor_with_two_byte_order_marks(kemory, chat, captured):
    session = chat()
    text = "<attached_files>a.py</attached_files>\n<user_query>\nRename größe\n</user_query>"
    session.log({"role": "user", "message": {"content": [{"type": "text", "text": text}]}})
    payload = {"conversation_id": "c", "transcript_path": str(session.path)}
    kemory("hook", "capture", "--agent=cursor", stdin="\ufeff\ufeff" + json.dumps(payload))
    assert captured() == ["- Rename größe"]


def test_copilot_keeps_a_queued_prompt_unless_a_stop_hook_spoke():
    def rows(output):
        stop = {"type": "hook.end", "data": {"hookType": "agentStop", "output": output}}
        return [stop, {"type": "user.message", "data": {"content": "next", "delivery": "queued"}}]

    assert [prompt.text for prompt in prompts.in_rows(rows(None))] == ["next"]
    assert prompts.in_rows(rows({"decision": "block", "reason": "next"})) == []


@pytest.mark.parametrize(
    ("content", "fields", "expected"),
    [
        (
            f"{FIX}<command-args>the <b>login</b>\npage</command-args>",
            {},
            ["/fix the <b>login</b>\npage"],
        ),
        (f"{FIX}<command-args> </command-args>", {"promptSource": "typed"}, []),
        (FIX, {}, []),
        ("<command-name>/model</command-name><command-args>opus</command-args>", {}, []),
        (
            "<skill> tags: what are they?",
            {"promptSource": "typed"},
            ["<skill> tags: what are they?"],
        ),
        ("<skill>expanded</skill>", {}, []),
    ],
)
def test_commands_and_rows_marked_as_typed(content, fields, expected):
    row = {"type": "user", "message": {"role": "user", "content": content}, **fields}
    assert [prompt.text for prompt in prompts.in_rows([row])] == expected


def test_codex_keeps_a_typed_prompt_that_looks_like_its_own_text():
    text = "# AGENTS.md instructions are too long"
    item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
    row = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
    assert [prompt.text for prompt in prompts.in_rows([row])] == [text]


KEYS = "type user role message content text payload data item origin source displayContent"
VALUES = "event_msg user.message attachment response_item hook.end <user_query> <hook_context>"
WORDS = st.sampled_from(f"{KEYS} {VALUES}".split())
ANY_JSON = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@given(st.lists(st.dictionaries(WORDS, ANY_JSON, max_size=5), max_size=3))
def test_rows_of_any_shape_give_only_text(rows):
    assert all(prompt.text.strip() for prompt in prompts.in_rows(rows))


def test_a_prompt_that_only_the_hook_has_outlasts_a_locked_vault(kemory, captured, home):
    payload = {"session_id": "s", "prompt": "first"}
    kemory.hook("prompt", payload, agent="goose")
    with closing(sqlite3.connect(home / ".kemory" / "vault.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        hurry = {"KEMORY_HOOK_TIMEOUT": "1.5"}
        kemory.hook("prompt", payload | {"prompt": "second"}, agent="goose", env=hurry)
    eventually(lambda: len(captured()) > 1)
    assert captured() == ["- first", "- second"]


def test_a_transcript_that_outlasts_the_hook_needs_no_later_hook(kemory, chat, captured, home):
    session = chat().say("first")
    session.stop()
    session.say("second")
    with closing(sqlite3.connect(home / ".kemory" / "vault.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        kemory.hook("capture", session.payload(), env={"KEMORY_HOOK_TIMEOUT": "1.5"})
    eventually(lambda: len(captured()) > 1)
    assert captured() == ["- first", "- second"]
