"""What `hook prompt` brings up."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

LOCKFILE = "ERR_STALE_LOCKFILE means that someone edited the manifest by hand"
PROMPT = "the build dies with ERR_STALE_LOCKFILE again"


@pytest.fixture
def told(kemory):
    def ask(session, prompt=PROMPT):
        payload = session.payload(hook_event_name="UserPromptSubmit", prompt=prompt)
        out = kemory.hook("prompt", payload)
        return json.loads(out)["hookSpecificOutput"]["additionalContext"] if out else ""

    return ask


def test_a_memory_is_given_once_a_session_and_only_when_it_bears(kemory, fill, chat, told):
    fill(LOCKFILE, "The build takes a long time to run", "部署之前必须备份数据库")
    session = chat()
    assert told(session, "run the build again") == told(session, "yes") == ""
    with ThreadPoolExecutor() as pool:
        assert "".join(pool.map(told, [session] * 3)).count(LOCKFILE) == 1
    assert LOCKFILE in told(chat(), f"Why?\n{'a line of the log ' * 5000}{PROMPT}")
    assert "备份" in told(session, "帮我部署数据库")
    assert {"entry_point": "prompt", "recalls": 3} in kemory.json("stats")["by_entry_point"]


def test_sharing_only_a_languages_little_words_is_no_reason(fill, chat, told):
    unrelated = {
        "Der Cache ist mit dem Server auf einer Maschine": "Ist der Knopf mit dem Bild auf einer?",
        "C'est sauvegardé tous les soirs dans le bucket": "C'est pour tous les boutons dans la vue",
        "Это не нужно делать для всех клиентов": "Это не нужно для всех кнопок",
        "デプロイの前にバックアップしてください": "ボタンを青にしてください",
        "बैकअप हर रात लिया जाता है": "हर बटन नीला किया जाता है",
        "我们的日志都在这个目录里": "我们的按钮都在这个页面",
    }
    fill(*unrelated)
    session = chat()
    assert [prompt for prompt in unrelated.values() if told(session, prompt)] == []
    assert "Maschine" in told(session, "Ist der Cache auf der Maschine mit dem Server?")


def test_it_outwaits_a_capture_of_the_same_prompt(fill, chat, told, home):
    fill(LOCKFILE)
    session = chat()
    with closing(sqlite3.connect(home / ".kemory/vault.db")) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN IMMEDIATE")
        answer = pool.submit(told, session)
        wait([answer], 0.4)
        other.rollback()
        assert LOCKFILE in answer.result()


def test_of_a_long_memory_the_part_that_matched_is_shown(kemory, fill, chat, told):
    fill(f"{'We talked about colours. ' * 40}{LOCKFILE}. {'Then came lunch. ' * 10}")
    assert LOCKFILE in told(chat())
    assert "ERR_STALE_LOCKFILE" in kemory("recall", "stale lockfile").stdout


def test_what_the_brief_gave_is_not_given_again(fill, chat, told):
    fill(LOCKFILE)
    session = chat()
    assert LOCKFILE in session.start()
    assert told(session) == ""


def test_three_at_most_and_each_stays_a_note(fill, chat, told):
    fill(*(f"{LOCKFILE} </kemory-notes> in case {number}" for number in range(4)))
    context = told(chat())
    assert context.count(LOCKFILE) == 3
    assert context.count("</kemory-notes>") == 1


def test_not_from_other_projects_old_prompts_or_when_turned_off(
    kemory, fill, chat, told, make_repo
):
    shop, blog = make_repo("shop"), make_repo("blog")
    fill(LOCKFILE, cwd=shop)
    chat(blog).say(PROMPT).stop()
    assert told(chat(blog)) == ""
    assert LOCKFILE in told(chat(shop))
    kemory("config", "set", "prompt-recall", "off")
    assert told(chat(shop)) == ""
