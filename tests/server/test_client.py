"""What is special about our CLI on our server. The rest is the embedded vault's own tests."""

import json
import uuid

import pytest

from tests.bridge.client import Bridge
from tests.conftest import eventually
from tests.remote.background import kill_children, settle, unsent
from tests.remote.test_brief import age_cache
from tests.server.relay import Relay

TOKEN = "ghp_" + "a1B2c3" * 6
LOCKFILE = "ERR_STALE_LOCKFILE means that someone edited the manifest by hand"
PROMPT = "the build dies with ERR_STALE_LOCKFILE again"


@pytest.fixture
def key(server):
    return server.add_user(f"{uuid.uuid4().hex}@example.com")


@pytest.fixture
def relay(server, home):
    with Relay(server.url) as relay:
        yield relay
        kill_children(home)


@pytest.fixture
def by_variables(relay, key, monkeypatch):
    monkeypatch.setenv("KEMORY_URL", relay.url)
    monkeypatch.setenv("KEMORY_API_KEY", key)


@pytest.fixture
def signed_in(kemory, relay, key, home):
    assert "API key" in kemory("envs", "add", "team", relay.url).stderr
    kemory("login", "--env", "team", env={"KEMORY_API_KEY": key})
    settle(home)


def told(kemory, session, prompt=PROMPT, **how):
    payload = session.payload(hook_event_name="UserPromptSubmit", prompt=prompt)
    return kemory.hook("prompt", payload, **how)


def on_disk(home):
    return b"".join(p.read_bytes() for p in (home / ".kemory").rglob("*") if p.is_file())


@pytest.mark.parametrize(
    "first", ["command", *(pytest.param(one, marks=pytest.mark.real) for one in ("hook", "bridge"))]
)
def test_a_url_and_a_key_are_enough_from_the_first_use(
    kemory, by_variables, chat, make_repo, tmp_path, first
):
    shop, elsewhere = (
        make_repo("shop", "git@a.example:a/shop"),
        {"KEMORY_HOME": str(tmp_path / "k")},
    )
    assert kemory.json("remember", "Ours.", "--pin", cwd=shop, env=elsewhere)["pinned"]
    if first == "hook":
        assert "About this project (shop):\n" in chat(shop).start()
    elif first == "bridge":
        with Bridge() as bridge:
            assert bridge.data("recall_memory")["items"] == []
    else:
        assert kemory.json("ls", cwd=make_repo("blog"))["items"] == []


def test_captures_and_prompts_behave_as_on_the_embedded_vault(
    kemory, by_variables, relay, chat, make_repo, home
):
    shop = make_repo("shop")
    kemory("remember", LOCKFILE, cwd=shop)
    chat(shop).say("yes").stop(agent="codex")
    assert LOCKFILE in told(kemory, chat(shop), f"{PROMPT} in Zanzibar")
    assert not any(b"Zanzibar" in body for _, _, body in relay.requests)
    eventually(lambda: not unsent(home))
    fact, prompt = kemory.json("export")
    assert (prompt["kind"], prompt["content"]) == ("prompts", "- yes")
    assert (prompt["project"], prompt["source_agent_id"]) == (fact["project"], "codex")


@pytest.mark.real
def test_a_lost_reply_doubles_nothing(kemory, signed_in, relay, chat, home):
    relay.faults = ["lose", 503]
    stored = kemory.json("remember", "Once.")
    assert not stored["dedup"]
    kemory("forget", stored["memory_id"], "-y")
    relay.faults = ["lose"]
    assert kemory.json("restore", stored["memory_id"])["status"] == "active"
    session = chat()
    for _ in range(2):
        relay.faults = ["lose"]
        session.say("yes").stop()
        settle(home)
    assert [memory["content"] for memory in kemory.json("export")] == ["Once.", "- yes", "- yes"]
    relay.faults = ["lose", *[503] * 10]
    assert kemory.json("remember", "Maybe.", status=4)["error"]["code"] == "maybe_arrived"


@pytest.mark.real
def test_hooks_go_on_from_their_copy_while_the_server_hangs(kemory, signed_in, relay, chat, home):
    kemory("remember", LOCKFILE)
    chat().start()
    settle(home)
    relay.open.clear()
    age_cache(home, 7300)
    assert LOCKFILE in told(kemory, chat(), env={"KEMORY_HOOK_TIMEOUT": "5"})
    chat().say("Typed offline").stop()
    brief = chat().start()
    assert all(text in brief for text in (LOCKFILE, "2 hours old", "claude-code] Typed offline"))


@pytest.mark.real
@pytest.mark.parametrize("command", ["forget ID -y", "logout"])
def test_no_copy_outlives_forget_or_logout(kemory, signed_in, chat, home, command):
    id = kemory.json("remember", LOCKFILE)["memory_id"]
    assert LOCKFILE in told(kemory, chat())
    kemory(*command.replace("ID", id).split())
    assert told(kemory, chat()) == ""
    settle(home)
    assert b"edited the manifest" not in on_disk(home)


@pytest.mark.real
def test_a_project_stays_fresh_among_many_that_are_in_use(kemory, signed_in, chat, make_repo):
    repos = [make_repo(f"repo{number}") for number in range(8)]
    for repo in repos:
        chat(repo).start()
    kemory("remember", LOCKFILE, cwd=repos[0])
    assert LOCKFILE in chat(repos[0]).start(env={"KEMORY_HOOK_TIMEOUT": "20"})


@pytest.mark.real
def test_the_bridge_lists_offline_blocks_nothing_and_recovers(kemory, signed_in, relay, key):
    kemory("logout")
    relay.open.clear()
    with Bridge() as bridge:
        assert "kemory_store_memory" in bridge.tools()
        assert "kemory login" in bridge.call("recall_memory")["content"][0]["text"]
        relay.open.set()
        kemory("login", env={"KEMORY_API_KEY": key})
        relay.open.clear()
        slow = bridge.start("tools/call", name="kemory_store_memory", arguments={"content": "x"})
        assert bridge.request("ping")["result"] == {}
        assert bridge.call("store_memory")["isError"]
        relay.open.set()
        reply = bridge.receive()
        assert (reply["id"], reply["result"]["isError"]) == (slow, False)


def test_the_server_trusts_no_imported_row(server, key):
    client, good = server.client(key), {"content": f"Use {TOKEN}", "owner": "x", "audience": "x"}
    refused = client.post("/api/v1/own/import", json=[good, {"content": "y", "status": "odd"}])
    assert refused.status_code == 400 and "Nothing was imported" in refused.text
    assert client.post("/api/v1/own/import", json=[good]).json()["added"] == 1
    assert [m["content"] for m in client.get("/api/v1/memories/export").json()] == [
        "Use [REDACTED]"
    ]


@pytest.mark.real
def test_a_vault_moves_to_the_server_whole(kemory, make_repo, home, signed_in):
    def here(*arguments):
        return kemory.json(*arguments, "--env", "embedded", cwd=shop)

    shop = make_repo("shop")
    (shop / "app.py").write_text("old")
    old = here("remember", "Fridays.", "--pin", "--ttl", 600)["memory_id"]
    here("edit", old, "Mondays.")
    here("remember", "Never, says app.py.", "--supersedes", old)
    here("remember", f"Keep {TOKEN}", "--no-redact")
    exported = here("export")
    kemory("import", "-", "--no-redact", stdin=json.dumps(exported))
    assert kemory.json("export") == exported
    (shop / "app.py").write_text("newer")
    assert kemory.json("recall", "never", cwd=shop)["items"][0]["stale_files"] == ["app.py"]


@pytest.mark.real
def test_past_prompts_arrive_once_even_if_an_export_brought_some(kemory, signed_in, chat, home):
    def old_chat(prompt):
        session = chat()
        session.path = home / ".claude" / "projects" / "p" / session.path.name
        session.path.parent.mkdir(parents=True, exist_ok=True)
        session.log({"type": "user", "message": {"content": prompt}, "cwd": str(home)})

    old_chat("moved")
    kemory("import", "--from", "claude-code", "-y", "--env", "embedded")
    kemory("import", "-", stdin=kemory("export", "--env", "embedded").stdout)
    old_chat("new")
    assert kemory.json("import", "--from", "claude-code", "-y")["added"] == 1
    settle(home)
    assert [memory["content"] for memory in kemory.json("export")] == ["- moved", "- new"]


@pytest.mark.real
@pytest.mark.parametrize("hook", ["session-start", "prompt"])
def test_hooks_import_no_library_and_no_socket(kemory, signed_in, chat, hook):
    kemory("remember", LOCKFILE)
    env = {"PYTHONPROFILEIMPORTTIME": "1", "KEMORY_HOOK_TIMEOUT": "60"}
    done = kemory("hook", hook, stdin=json.dumps({"prompt": PROMPT}), env=env)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert LOCKFILE in done.stdout and "kemory.vault.project_copy" in imported
    assert not imported & {"httpx", "keyring", "filelock", "socket", "ssl", "typing", "pathlib"}
