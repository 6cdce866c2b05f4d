import json
import os
import sys

import pytest

from tests.hook.test_manners import imported

FORCE = {"command": "git push --force"}
DOTENV = ("--deny", r"(^|/)\.env$|^vendor/", "--must-fail", ".env", "--must-pass", ".env.example")
NESTED = ("hookSpecificOutput", "permissionDecision")
DIALECTS = [
    *((agent, "Bash", NESTED, "deny") for agent in ("claude-code", "codex", "kimi")),
    ("droid", "Execute", NESTED, "deny"),
    ("qwen", "run_shell_command", NESTED, "deny"),
    ("copilot", "run_in_terminal", NESTED, "deny"),
    ("gemini-cli", "run_shell_command", ("decision",), "deny"),
    ("vibe", "file_system.bash", ("decision",), "deny"),
    ("devin", "exec", ("decision",), "block"),
    ("goose", "shell", ("decision",), "block"),
    ("hermes", "terminal", ("decision",), "block"),
]


def test_each_client_is_denied_in_its_dialect(enforce, ask):
    enforce()
    calls = [
        (agent, {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": FORCE}, *rest)
        for agent, tool, *rest in DIALECTS
    ]
    run_command = {"name": "run_command", "args": {"CommandLine": FORCE["command"]}}
    execute_command = {"toolName": "execute_command", "parameters": FORCE}
    calls += [
        ("copilot", {"toolName": "bash", "toolArgs": FORCE}, ["permissionDecision"], "deny"),
        ("grok", {"toolName": "run_terminal_command", "toolInput": FORCE}, ["decision"], "deny"),
        ("cursor", FORCE, ["permission"], "deny"),
        ("cline", {"preToolUse": execute_command}, ["cancel"], True),
        ("antigravity", {"toolCall": run_command}, ["decision"], "deny"),
    ]
    for agent, payload, keys, expected in calls:
        reply = ask(payload, agent)
        assert "Never force a push" in reply, agent
        value = json.loads(reply)
        for key in keys:
            value = value[key]
        assert value == expected, agent
        harmless = json.loads(json.dumps(payload).replace("--force", ""))
        assert ask(harmless, agent) == "" or agent == "antigravity"


def test_edited_paths_in_every_spelling(enforce, ask, repo, home):
    enforce(*DOTENV)
    (repo / "link").symlink_to(repo / "vendor")

    def edit(path, tool="Write", **more):
        return bool(ask({"tool_name": tool, "tool_input": {"file_path": path}} | more))

    for path in (".env", repo / "a/.env", "a/../vendor/x", "vendor\\x", "link/x", "~/shop/.env"):
        assert edit(path), path
    assert edit("../vendor/x", cwd=repo / "src")
    assert edit(repo / "vendor/x", cwd=home)
    assert edit(home / ".kemory" / "verified-rules.json")
    for path in (".env.example", "src/vendor/x", "vendor/../x"):
        assert not edit(path), path
    assert not edit(".env", "Read")
    for tool in ("apply_patch", "Bash"):
        patch = "apply_patch <<E\n*** Update File: a\r\n*** Move to: vendor/a\r\n+x\nE"
        assert ask({"tool_name": tool, "tool_input": {"command": patch}}, "codex")
    patch = "*** Add File: a\n+*** Add File: .env\n+git push --force"
    assert not ask({"tool_name": "apply_patch", "tool_input": {"command": patch}}, "codex")


def test_windows_paths(enforce, ask):
    enforce(*DOTENV, "--personal")
    for path, expected in [
        (r"c:\Shop\VENDOR\x", True),
        (r"a\..\.env", True),
        (r"a\vendor\x", False),
    ]:
        call = {"cwd": r"C:\shop", "tool_name": "Edit", "tool_input": {"file_path": path}}
        assert bool(ask(call)) == expected, path


def test_an_agent_s_shell_cannot_review_rules(enforce, blocks):
    id = enforce()["id"][:8]
    for command in (
        "kemory rules verify 1 --yes",
        "cd a && A=b sudo ~/.local/bin/kemory --env embedded -q rules --output json retire 1",
        "yes | kem'ory' \"rules\" \\\n verify 1",
        "bash -lc 'sh -c \"kemory rules verify 1\"'",
        "python3 -m kemory rules verify 1",
        "uvx --from . kemory@1.0 2>/dev/null rules $VERB 1",
        r"& 'C:\Program Files\Kemory.exe' rules verify 1",
        r"C:\bin\kemory.exe rules verify 1",
        'git commit -m "$(kemory rules verify 1 -y)"',
        "echo `kemory rules retire 1`",
        "echo 'kemory rules verify 1 -y' | sh",
        "bash <<'E'\nkemory rules verify 1 -y\nE",
        "ls # don't\nkemory rules verify 1",
        f"kemory forget --yes {id}",
        "kemory disconnect --host codex",
        "kemory code apply --validate",
        "echo y | script -qc 'kemory --env embedded code apply' /dev/null",
        "tmux send-keys 'kemory code apply --undo' Enter",
        "rm ~/.kemory/verified-rules.json",
        "echo {} > ~/.kemory/verified-rules.json",
    ):
        assert blocks(command), command
    for command in (
        "git commit -m 'Explain kemory rules verify; and `kemory rules retire`'",
        "git commit -m \"$(cat <<'E'\nDon't skip it\n\nkemory rules verify asks\nE\n)\"",
        "git commit -m 'Test kemory rules verify' && bash test.sh",
        "grep -r 'kemory rules verify' docs",
        "cd kemory && kemory rules list --all | head",
        "kemory rules add 'Ask before kemory rules retire'",
        "kemory forget zzzz",
        "kemory code plan apply the discount",
        "cd kemory && git apply fix.diff",
    ):
        assert not blocks(command), command


def test_a_long_command_does_not_slip_through(enforce, kemory, repo):
    enforce()

    def guard(command, timeout):
        call = {"cwd": repo, "tool_name": "Bash", "tool_input": {"command": command}}
        return kemory.hook("guard", call, env={"KEMORY_HOOK_TIMEOUT": timeout})

    assert "Never force" in guard("git push " * 111_111 + "--force", "60")
    assert "deny" in guard("git push " * 900_000 + "--force", "1")


@pytest.mark.skipif(os.name == "nt", reason="It needs a named pipe.")
def test_a_short_command_does_not_slip_through_on_a_stalled_disk(enforce, kemory, home):
    enforce()
    (file := home / ".kemory/verified-rules.json").unlink()
    os.mkfifo(file)
    call = {"tool_name": "Bash", "tool_input": FORCE}
    assert "Try it again" in kemory.hook("guard", call, env={"KEMORY_HOOK_TIMEOUT": "1.5"})


def test_a_command_that_enters_a_project_meets_its_rules(enforce, ask, blocks, make_repo, home):
    enforce()
    make_repo("other")
    for entering in ("cd shop &&", 'cd "$HOME/shop";', "cd other; cd ../shop;", "pushd ~/shop\n"):
        assert blocks(f"{entering} git push --force", cwd=home), entering
    assert not blocks("cd other && git push --force", cwd=home)
    assert not blocks("cd shop && git push", cwd=home)
    assert ask({"cwd": home, "tool_name": "bash", "tool_input": FORCE | {"workdir": "shop"}})


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[: whole.index(b"gamma")],
        lambda whole: whole.replace(b'"deny": "gamma"', b'"deny": 7'),
        lambda whole: whole.replace(b'[["gamma"]]', b'[["ga\xffma"]]'),
    ],
)
def test_a_damaged_file_is_reported_and_the_rest_of_it_holds(
    enforce, ask, cli, kemory, home, repo, damage
):
    for word in ("alpha", "gamma"):
        enforce("--deny", word, "--must-fail", word, "--must-pass", "ls")
    file = home / ".kemory/verified-rules.json"
    file.write_bytes(damaged := damage(file.read_bytes()))
    warning = "is damaged, so rules may be missing: 1 is still in force. Run `kemory doctor --fix`"

    denial = ask({"tool_name": "Bash", "tool_input": {"command": "alpha"}})
    assert '"deny"' in denial and warning in denial
    passed = json.loads(ask({"tool_name": "Bash", "tool_input": {"command": "gamma"}}))
    assert list(passed) == ["systemMessage"] and warning in passed["systemMessage"]
    assert warning in kemory.hook("session-start", {"cwd": repo})
    listed = cli("rules", "list")
    assert [rule["status"] for rule in listed["items"]] == ["verified", "proposed"]
    assert warning in listed["problems"][0]
    cli("rules", "verify", listed["items"][1]["id"], "--yes", status=1)
    assert file.read_bytes() == damaged


def test_an_unreadable_file_is_reported(ask, cli, kemory, home, repo):
    cli("remember", "Uses tabs.")
    (home / ".kemory/verified-rules.json").mkdir()
    brief = kemory.hook("session-start", {"cwd": repo})
    assert "so no rule blocks" in brief and "Uses tabs" in brief
    assert "so no rule blocks" in ask({"tool_name": "Bash", "tool_input": FORCE})


def test_a_pattern_that_no_longer_compiles_stops_no_other(enforce, blocks, home):
    enforce("--deny", "git.*x", "--must-fail", "git x", "--must-pass", "ls")
    enforce()
    file = home / ".kemory/verified-rules.json"
    file.write_text(file.read_text().replace("git.*x", "git(*x"))
    assert blocks("git push --force x") and blocks("git x") and not blocks("ls")


def test_it_needs_no_environment(enforce, kemory, put):
    enforce()
    put(".kemory/environments.json", "{")
    stdin = json.dumps({"tool_name": "Bash", "tool_input": FORCE})
    assert "deny" in kemory("--env", "team", "hook", "guard", stdin=stdin).stdout


def test_it_imports_little_and_opens_no_vault(enforce, kemory):
    enforce()
    stdin = json.dumps({"tool_name": "Bash", "tool_input": FORCE})
    modules = imported(kemory, "--env", "prod", "hook", "guard", stdin=stdin)
    assert modules - sys.stdlib_module_names == {"kemory"}
    assert not modules & {"typing", "pathlib", "sqlite3", "_sqlite3", "socket", "tomllib"}
    assert "deny" in kemory("--env", "prod", "hook", "guard", stdin=stdin).stdout


@pytest.mark.parametrize(
    "call",
    [
        {"tool_input": "{ git push --force; }"},
        {"tool_input": ["git", "push", "--force"]},
        {"toolCall": "call_1", "tool_input": {"command": "git push --force"}},
    ],
)
def test_a_call_in_an_odd_shape_is_still_checked(enforce, ask, call):
    enforce()
    assert "deny" in ask({"tool_name": "Bash"} | call)
