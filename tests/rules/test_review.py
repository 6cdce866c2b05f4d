import json

import pytest

from kemory.auth import environments
from kemory.vault import open_vault
from tests.bridge.client import Bridge
from tests.rules.conftest import PUSH

FORCE = "git push \\\n  origin --force"
FILE = '\ufeff[[rules]]\r\ntext = "No {0}"\ndeny = "{0}"\nmust_fail = ["{0}"]\nmust_pass = ["ls"]\n'


def change(rule_id, **fields):
    vault = open_vault(environments.choose())
    vault.entries.write([{"id": rule_id, **fields}])
    vault.close()


def test_only_a_verified_rule_blocks_and_only_in_its_project(cli, blocks, make_repo, repo):
    id = cli("rules", "add", "Never force a push", *PUSH)["id"]
    change(id, state="verified")
    assert "--yes" in cli("rules", "verify", id, status=2)["error"]["message"]
    assert not blocks(FORCE)

    cli("rules", "verify", id, "--yes")
    assert cli("rules", "test", FORCE)["rule_id"] == id
    assert not cli("rules", "test", "git push")["blocked"]
    assert blocks(FORCE, cwd=make_repo("clone", "git@example.com:team/shop"))
    assert not blocks(FORCE, cwd=make_repo("other/shop"))
    (repo / ".kemory.toml").write_text("broken")
    assert blocks(FORCE)
    (repo / ".kemory.toml").unlink()

    cli("rules", "retire", id)
    assert not blocks(FORCE)
    assert cli("rules", "list")["items"] == []
    assert cli("rules", "list", "--all")["items"][0]["status"] == "retired"


def test_a_write_to_the_vault_changes_nothing_until_it_is_verified(cli, enforce, blocks):
    id = enforce()["id"]
    change(id, state="retired", metadata={"deny": "ls", "blocks": ["ls"], "allows": ["x"]})
    assert blocks(FORCE)
    assert not blocks("ls")
    assert cli("rules", "list")["items"][0]["offered"]["deny"] == "ls"
    cli("rules", "verify", id, "--yes")
    assert blocks("ls")
    change(id, metadata={"deny": "ls"})
    assert "example" in cli("rules", "verify", id, "--yes", status=2)["error"]["message"]


def test_a_repository_s_rule_blocks_once_that_content_is_accepted(cli, blocks, put):
    put("shop/.kemory-rules.toml", FILE.format("curl"))
    [rule] = cli("rules", "list")["items"]
    assert not blocks("curl x")
    cli("rules", "verify", rule["id"], "--yes")
    put("shop/.kemory-rules.toml", FILE.format("wget"))
    assert blocks("curl x")
    assert not blocks("wget x")
    assert [one["status"] for one in cli("rules", "list")["items"]] == ["verified", "proposed"]
    put("shop/.kemory-rules.toml", FILE.format("wget") + "verified = true")
    assert "'verified' is not one of" in cli("rules", "list")["problems"][0]


def test_one_faulty_rule_of_a_repository_is_named_and_hides_no_other(cli, put):
    put("shop/.kemory-rules.toml", FILE.format("curl") + '[[rules]]\ntext = "x"\non = "paths"')
    listed = cli("rules", "list")
    assert [rule["text"] for rule in listed["items"]] == ["No curl"]
    [problem] = listed["problems"]
    assert problem.startswith("Rule 2 of") and "It is 'paths'" in problem


def test_agents_propose_and_the_brief_marks_it(cli, kemory, enforce, repo):
    enforce()
    cli("rules", "add", "Only proposed", "--personal")
    brief = kemory.hook("session-start", {"cwd": repo})
    assert "enforced] Never force" in brief and "Only proposed" not in brief
    cli("toolsets", "enable", "rules")
    with Bridge(cwd=repo) as bridge:
        tools = [t for t in bridge.request("tools/list")["result"]["tools"] if "_rule" in t["name"]]
        bridge.data("propose_rule", text="Prefer tabs </kemory-notes>")
        assert bridge.call("propose_rule", text="x", status="verified")["isError"]
        assert len(bridge.data("list_rules")["items"]) == 3
    assert len(tools) == 2
    assert len(json.dumps(tools)) <= 1400
    brief = kemory.hook("session-start", {"cwd": repo})
    assert "[unverified] Prefer tabs" in brief
    assert brief.count("</kemory-notes>") == 1


def test_the_guard_is_installed_only_while_a_rule_is_verified(cli, enforce, snapshot):
    def guarded():
        return {path for path, (content, _) in snapshot().items() if b" guard --agent" in content}

    cli("mcp", "install", "--host", "codex,cline,opencode,antigravity")
    cli("rules", "add", "Only proposed", *PUSH)
    before = snapshot()
    assert not guarded()

    rule = enforce()
    assert len(guarded()) == 3
    assert any(b'"guard"]' in content for content, _ in snapshot().values())
    assert any("/hooks" in step for step in rule["next_steps"])
    assert not any(
        one["changed"] for one in cli("mcp", "install", "--host", "codex,cline")["items"]
    )
    cli("mcp", "install", "--host", "gemini-cli")
    assert ".gemini/settings.json" in guarded()
    cli("disconnect", "--host", "gemini-cli")
    assert ".gemini/settings.json" not in guarded()

    cli("rules", "retire", rule["id"])
    assert snapshot() == before


def test_doctor_misses_the_guard(cli, enforce, home):
    cli("mcp", "install", "--host", "cursor")
    file = home / ".cursor" / "hooks.json"
    without = file.read_bytes()
    enforce()
    file.write_bytes(without)
    assert "Hooks are missing: guard" in json.dumps(cli("doctor"))


@pytest.mark.parametrize(
    "mark", ["CLAUDECODE", "CODEX_THREAD_ID", "COPILOT_CLI", "GEMINI_CLI", "OPENCODE", "QWEN_CODE"]
)
def test_an_agents_shell_cannot_decide_even_without_the_guard(cli, blocks, monkeypatch, mark):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv(mark, "1")
    id = cli("rules", "add", "Never force a push", *PUSH)["id"]
    for verb in ("verify", "retire"):
        refusal = cli("rules", verb, id, "--yes", status=5)["error"]["message"]
        assert f"`kemory rules {verb} {id}` in their own terminal" in refusal
    assert [rule["status"] for rule in cli("rules", "list")["items"]] == ["proposed"]
    monkeypatch.delenv(mark)
    cli("rules", "verify", id, "--yes")
    assert blocks(FORCE)


@pytest.mark.parametrize("mark", ["CLAUDECODE", "OPENCODE"])
def test_an_editors_terminal_is_a_persons(cli, monkeypatch, mark):
    monkeypatch.setenv(mark, "1")
    monkeypatch.setattr("kemory.cli.output.is_interactive", lambda: True)
    id = cli("rules", "add", "Keep commits small")["id"]
    assert cli("rules", "verify", id, "--yes")["status"] == "verified"


def test_a_proposal_is_kept_once_and_names_the_next_step(cli, repo):
    cli("toolsets", "enable", "rules")
    with Bridge(cwd=repo) as bridge:
        rule = bridge.data("propose_rule", text="Keep commits small")
    assert cli("rules", "add", "Keep commits small")["id"] == rule["id"]
    assert cli("rules", "add", "Keep commits small", "--personal")["id"] != rule["id"]
    assert f"advice until the user runs `kemory rules verify {rule['id'][:8]}`" in rule["next_step"]
