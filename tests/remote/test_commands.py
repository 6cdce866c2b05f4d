"""The memory commands against a hosted vault."""

import json
import os

import pytest

from kemory.auth import environments
from kemory.vault import open_vault
from tests.models.provider import Provider
from tests.remote.mock_vault import API_KEY, ORG, TOKEN


def contents(page):
    return [memory["content"] for memory in page["items"]]


def test_a_memory_is_stored_found_edited_and_forgotten(kemory, vault):
    stored = kemory.json("remember", "We deploy on Fridays", "--tag", "deploy", "--ttl", 60)
    (request,) = vault.requests
    assert request.body == {
        "content": "We deploy on Fridays",
        "content_type": "text",
        "metadata": {"tags": ["deploy"]},
        "ttl_seconds": 60,
    }
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"
    assert request.headers["X-Organization-ID"] == ORG
    assert request.headers["X-Kemory-Command"] == "remember"
    assert request.headers["X-Kemory-Client"].startswith("cli/")
    assert stored["decay_score"] == 1.0

    short = stored["memory_id"][:8]
    assert short in kemory("recall", "deploy").stdout
    kemory("edit", short, "We deploy on Mondays")
    shown = kemory("show", short, "--history", "--similar").stdout
    assert "Mondays" in shown
    assert "created" in shown
    kemory("forget", short, "--yes")
    assert not vault.memories


def test_a_repository_files_under_its_own_name_but_lists_everything(kemory, vault, make_repo):
    vault.add("Another project's", "project:shop")
    vault.redirects["project:shop-api"] = "project:shop"
    repo = make_repo("shop-api")
    assert kemory.json("remember", "Ours", cwd=repo)["namespace"] == "project:shop-api"
    assert contents(kemory.json("ls", cwd=repo)) == ["Ours", "Another project's"]
    assert vault.requests[-1].body == {"limit": 20, "offset": 0, "search_mode": "hybrid"}


def test_a_write_says_where_it_really_landed(kemory, vault):
    vault.redirects = {"project:shop-api": "project:shop", "project:shop-docs": None}
    said = kemory("-q", "remember", "One", "-n", "project:shop-api").stderr
    assert "in project:shop, not project:shop-api" in said
    said = kemory("remember", "Two", "-n", "project:shop-docs", status=7).stderr
    assert "--namespace project:shop, or --force" in said
    assert vault.contents() == ["One"]


def test_secrets_are_redacted_before_they_are_sent(kemory, vault):
    kemory("remember", "Use postgres://app:hunter2hunter2@db/shop")
    assert "hunter2" not in json.dumps(vault.requests[0].body)


def test_all_fetches_every_page_and_prefixes_reach_them(kemory, vault):
    oldest = vault.add("note 0")
    for number in range(1, 230):
        vault.add(f"note {number}")
    assert contents(kemory.json("ls", "--all")) == vault.contents()[::-1]
    assert len(kemory.json("recall", "note", "--all", "--offset", 5)["items"]) == 225
    assert kemory.json("show", oldest["memory_id"][:8])["content"] == "note 0"
    vault.add("a", memory_id="abc00000-0000-4000-8000-000000000000")
    vault.add("b", memory_id="abc00000-1111-4000-8000-000000000000")
    assert "Several ids" in kemory("forget", "abc00000", "--yes", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "restore ID",
        "ls --forgotten",
        "forget ID --purge --yes",
        "remember new --pin",
        "remember new --supersedes ID",
        "edit ID --namespace user:other",
    ],
)
def test_what_a_remote_vault_cannot_do_is_refused(kemory, vault, command):
    words = command.replace("ID", vault.add("old")["memory_id"]).split()
    assert "The remote vault (team) cannot" in kemory(*words, status=1).stderr
    assert not vault.requests


def test_sparse_and_odd_rows_are_shown(kemory, vault):
    row = {"memory_id": "1", "content": "\x1b[2Jhi", "created_at": "yesterday", "metadata": []}
    vault.fail("/search", status=200, body={"items": [row, {}]})
    listed = kemory("ls").stdout
    assert "yesterday" in listed
    assert "\x1b" not in listed


def test_a_url_and_a_key_are_enough(kemory, vault, home):
    variables = {"KEMORY_URL": vault.url, "KEMORY_API_KEY": API_KEY, "KEMORY_HOME": str(home / "k")}
    kemory("remember", "By key", env=variables)
    assert vault.requests[0].headers["X-API-Key"] == API_KEY
    assert "Authorization" not in vault.requests[0].headers


def test_export_is_private_and_only_a_whole_one_replaces_it(kemory, vault, home):
    memory = vault.add("Café ☕")
    out = home / "backup.json"
    kemory("export", "-o", out)
    good = out.read_bytes()
    assert json.loads(good) == [memory]
    assert os.name == "nt" or out.stat().st_mode & 0o777 == 0o600
    for body in (b"<html>Sign in</html>", b"", b'{"detail": "hi"}', b"[1]", good[:-3], good + b"x"):
        vault.fail("/export", status=200, body=body)
        kemory("export", "-o", out, status=1)
        assert out.read_bytes() == good
    vault.fail("/export", status=200, body=good[:-3])
    assert "error" in kemory.json("export", status=1)


def test_ask_shows_the_answer_and_its_evidence(kemory, vault):
    vault.add("We deploy on Fridays")
    assert kemory("ask", "when", "deploy").stdout.count("Fridays") == 2
    kemory("ask", "deploy", "--no-synth", "--limit", 3, "--type", "chat")
    asked = {"query": "deploy", "synthesize": False, "limit": 3, "types": ["chat"]}
    assert vault.requests[-1].body == asked


def test_a_saved_model_leaves_ask_to_the_hosted_vault(kemory, vault):
    vault.add("We deploy on Fridays")
    with Provider() as provider:
        assert "Fridays" in kemory.json("ask", "deploy", env=provider.env)["answer"]
    assert (vault.requests[-1].body, provider.requests) == ({"query": "deploy"}, [])


def test_namespaces_and_stats(kemory, vault):
    vault.add("Unused", "project:a/b")
    vault.summaries["project:a/b"] = "All about it"
    assert "project:a/b" in kemory("namespaces").stdout
    assert "All about it" in kemory("namespaces", "summary", "project:a/b").stdout
    assert "Unused" in kemory("stats", "--days", 7, "memories", "--never-recalled").stdout
    assert vault.requests[-1].headers["X-Kemory-Command"] == "stats memories"
    assert vault.requests[-1].query == {
        "days": "7",
        "limit": "20",
        "never_recalled": "true",
        "rated_down": "false",
        "sort": "age",
    }
    kemory("stats", "memories", "--never-recalled", "--rated-down", status=2)


def test_a_keys_life(kemory, vault):
    key = kemory("keys", "create", "--name", "ci", "--for", "cursor", "--write").stdout.strip()
    ((key_id, agent),) = vault.agents.items()
    assert key == agent["api_key"]
    assert agent["agent_description"].startswith("[agent=cursor] ")
    assert [row["scope"] for row in agent["declared_scopes"]] == ["memory:read", "memory:write"]
    kemory("keys", "approve", key_id)
    assert kemory.json("keys", "rotate", key_id)["api_key"] in vault.keys - {key}
    assert key_id in kemory("keys", "list").stdout
    kemory("keys", "delete", key_id, status=7)
    kemory("keys", "revoke", "../me", "--yes", status=2)
    kemory("keys", "revoke", key_id, "--yes")
    kemory("keys", "delete", key_id)
    assert not vault.agents


def test_telemetry_and_browse(kemory, vault):
    kemory("telemetry", "off")
    assert kemory.json("telemetry", "status") == {"opted_in": False}
    assert kemory.json("browse")["memories"] == f"{vault.url}/app/memories"


def test_the_embedded_vault_has_evidence_and_usage_but_no_account(kemory):
    kemory("remember", "We deploy on Fridays")
    kemory("remember", "Tabs, not spaces")
    answer = kemory.json("ask", "When do we deploy?")
    assert [item["snippet"] for item in answer["items"]] == ["We deploy on Fridays"]
    assert not answer["synthesized"]
    assert len(kemory.json("ls", "--all", "--limit", 1)["items"]) == 2
    usage = kemory.json("stats", "memories")
    assert [row["recalls"] for row in usage["rows"]] == [1, 0]
    assert (usage["total_memories"], usage["never_recalled"]) == (2, 1)
    unused = kemory("stats", "memories", "--never-recalled").stdout
    assert "Tabs" in unused
    assert "Fridays" not in unused
    assert "needs a remote vault" in kemory("keys", "list", status=1).stderr


def test_the_worst_rated_memory_comes_first():
    vault = open_vault(environments.choose())
    for content, ratings in {"good": ["up"], "worst": ["down"] * 2, "bad": ["down"]}.items():
        for rating in ratings:
            vault.rate(vault.store({"content": content})["memory_id"], rating, f"it is {content}")
    usage = vault.memory_stats(
        {"days": 30, "limit": 20, "never_recalled": False, "rated_down": True, "sort": "recalls"}
    )
    vault.close()
    assert [row["last_rating_reason"] for row in usage["rows"]] == ["it is worst", "it is bad"]
    assert (usage["rated_total"], usage["rated_down_total"]) == (3, 2)


def test_a_community_server_gets_what_it_needs(kemory, community):
    assert kemory.json("remember", "We deploy on Fridays")["namespace"] == "user:notes"
    for number in range(150):
        community.add(f"note {number}", metadata={"tags": ["tenth"] if number % 10 == 0 else []})
    page = kemory.json("ls", "--tag", "tenth", "--offset", 12, "--limit", 2)
    assert contents(page) == ["note 20", "note 10"]
    assert kemory.json("namespaces")[0]["count"] == 151
    assert kemory.json("namespaces", "summary", "user:notes")["count"] == 151
    assert [memory["content"] for memory in kemory.json("export")] == community.contents()
    assert kemory.json("ask", "deploy")["items"][0]["snippet"] == "We deploy on Fridays"
    assert kemory.json("show", list(community.memories)[1], "--similar")["similar"]


@pytest.mark.parametrize(
    ("command", "explanation"),
    [
        ("stats", "has no usage figures"),
        ("telemetry off", "has no telemetry setting"),
        ("keys create --name ci", "accepts only its own"),
        ("recall x --min-relevance 0.5", "scores by rank"),
        ("remember x --occurred-at 2027-01-01", "cannot keep when"),
    ],
)
def test_what_a_community_server_lacks_is_explained(kemory, community, command, explanation):
    assert explanation in kemory(*command.split(), status=1).stderr
    assert not community.memories
